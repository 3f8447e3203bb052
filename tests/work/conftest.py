import json
import os
import shutil
import subprocess
import sys
from datetime import datetime

import pytest

from support import ROOT


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    words = [sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT]
    subprocess.run(words, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


# In a mount namespace of its own, with another root folder to hold /content. The drive has no
# run bits, and refuses chmod and links.
COLAB = r"""set -e
for path in /*; do
    if [ -L $path ]; then cp -P $path root
    elif [ -d $path ]; then mkdir root$path; mount --rbind $path root$path; fi
done
mkdir -p root/content
mount --bind content root/content
mount -t overlay overlay -o lowerdir=$PWD/usr:/usr root/usr
mount --bind ${LD_LIBRARY_PATH%%:*} root/usr/lib64-nvidia
bindfs --chmod-deny --resolve-symlinks --perms=a-x,a+D -o noexec drive root/content/drive/MyDrive
trap 'umount -l root/content/drive/MyDrive' EXIT
env LD_LIBRARY_PATH=/usr/lib64-nvidia chroot root env -C /content "$@"
"""


@pytest.fixture
def colab(need, simcard, wheel, tmp_path):
    need(shutil.which("bindfs") and not os.getuid(), "root and bindfs")
    for name in ("root", "content/drive/MyDrive", "drive", "usr/lib64-nvidia"):
        (tmp_path / name).mkdir(parents=True)
    shutil.copy(wheel, tmp_path / "content")
    python = tmp_path / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run(
        [python, "-m", "pip", "install", "-q", "ipykernel", "nbclient"], check=True, capture_output=True
    )

    def session(name, notebook="train.ipynb", before_last="", **settings):
        """Run all cells on a new machine. Print the seconds until each ended, and return what they showed."""
        content = json.loads((ROOT / "notebooks" / notebook).read_bytes())
        content["cells"][1]["source"] += [f"\n{key} = {value!r}" for key, value in settings.items()]
        content["cells"][-1]["source"].insert(0, before_last)
        (path := tmp_path / "content" / notebook).write_text(json.dumps(content))
        (tmp_path / name).mkdir()
        variables = os.environ | {"HOME": str(tmp_path / name)}
        variables["PATH"] = f"{python.parent}:/usr/sbin:/usr/bin:/sbin:/bin"
        words = [*simcard(capability=75, name="Tesla T4", driver="580.82.07"), "sh", "-c", COLAB, "sh"]
        words += [python, "-m", "jupyter", "execute", "--inplace", notebook]
        done = subprocess.run(
            words, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=2400
        )
        for entry in (tmp_path / "root").iterdir():
            entry.unlink() if entry.is_symlink() else entry.rmdir()
        shutil.rmtree(tmp_path / name)
        assert done.returncode == 0, done.stderr[-6000:]
        cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
        ends = [
            datetime.fromisoformat(cell["metadata"]["execution"]["iopub.status.idle"][:19]) for cell in cells
        ]
        print("Seconds until each cell ended:", [(end - ends[0]).seconds for end in ends])
        outputs = (output for cell in cells for output in cell["outputs"])
        return "".join("".join(output.get("text") or output["data"]) for output in outputs)

    return session
