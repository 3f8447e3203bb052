import threading
from types import SimpleNamespace

import pytest

from gpumatrix.stacks.install_queue import InstallQueue
from support import eventually


def components(*names):
    return [SimpleNamespace(key=name) for name in names]


def test_an_earlier_cells_theano_goes_before_a_later_cells_cuda_that_asked_first():
    queue, taken = InstallQueue(1), []
    python, theano, cuda = components("python", "theano", "cuda")
    queue.enrol([python, theano])
    queue.enrol([cuda, python, theano])

    def install(component):
        with queue.turn(component):
            taken.append(component.key)

    threads = [threading.Thread(target=install, args=[component]) for component in (cuda, theano)]
    with queue.turn(python):
        threads[0].start()
        eventually(lambda: len(queue._semaphore._waiting) == 1)
        threads[1].start()
        eventually(lambda: len(queue._semaphore._waiting) == 2)
        assert not taken
    for thread in threads:
        thread.join()
    assert taken == ["theano", "cuda"]


def test_a_failed_install_gives_its_turn_back():
    queue, (first, second, third) = InstallQueue(2), components("a", "b", "c")
    with pytest.raises(OSError), queue.turn(first):
        raise OSError
    with queue.turn(second), queue.turn(third):
        assert queue._semaphore._free == 0
