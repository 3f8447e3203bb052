"""The names of cards."""

import pytest

from gpumatrix import catalog


@pytest.mark.parametrize(
    ("typed", "name", "capability"),
    [
        ("Tesla K40m", "K40", "3.5"),
        ("rtx3090", "RTX 3090", "8.6"),
        ("sm_86", "sm_86", "8.6"),
        ("sm_120", "sm_120", "12.0"),
        ("GeForce GTX TITAN X", "GTX Titan X", "5.2"),
        ("TITAN X (Pascal)", "Titan X (Pascal)", "6.1"),
        ("NVIDIA A100-SXM4-80GB", "A100", "8.0"),
        ("NVIDIA H100 80GB HBM3", "H100", "9.0"),
        ("NVIDIA GeForce RTX 3050 Ti Laptop GPU", "RTX 3050 Ti", "8.6"),
        ("gtx 580", "GTX 580", "2.0"),
        ("GeForce-GTX-980", "GTX 980", "5.2"),
        ("Tesla K-40c", "K40", "3.5"),
        ("GeForce GT 710", "GT 710", "3.5"),
        ("GeForce GT 730", "GT 730", "3.5"),
        ("Quadro 4000", "Quadro 4000", "2.0"),
        ("Quadro K4000", "K4000", "3.0"),
        ("Quadro K5200", "K5200", "3.5"),
        ("Quadro K1200", "K1200", "5.0"),
        ("Quadro M2000M", "M2000M", "5.0"),
        ("Quadro M2000", "M2000", "5.2"),
        ("Quadro P1000", "P1000", "6.1"),
        ("Quadro T1000 with Max-Q Design", "T1000", "7.5"),
        ("Quadro RTX 4000", "Quadro RTX 4000", "7.5"),
        ("NVIDIA RTX A4500 Embedded GPU", "RTX A4500", "8.6"),
        ("NVIDIA RTX 4000 SFF Ada Generation", "RTX 4000 Ada", "8.9"),
        ("NVIDIA GeForce RTX 2050", "RTX 2050", "8.6"),
        ("NVIDIA GeForce RTX 5050 Laptop GPU", "RTX 5050", "12.0"),
        ("Tesla K10.G2.8GB", "K10", "3.0"),
        ("Tesla V100-SXM2-32GB-LS", "V100", "7.0"),
        ("NVIDIA L20", "L20", "8.9"),
        ("NVIDIA B300 SXM6 AC", "B300", "10.3"),
        ("GRID K2", "GRID K2", "3.0"),
        ("GRID K260Q", "GRID K2", "3.0"),
        ("GRID M60-1B4", "M60", "5.2"),
        ("GRID V100DX-32C", "V100", "7.0"),
        ("GRID RTX6000P-6Q", "Quadro RTX 6000", "7.5"),
        ("GRID A100D-1-10CME", "A100", "8.0"),
        ("NVIDIA A10-24Q", "A10", "8.6"),
        ("NVIDIA L40S-12", "L40S", "8.9"),
        ("NVIDIA RTX6000-Ada-48Q", "RTX 6000 Ada", "8.9"),
        ("NVIDIA RTX Pro 6000 Blackwell DC-4-96", "RTX PRO 6000", "12.0"),
        ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", "A100", "8.0"),
        ("GPU 0: Tesla T4 (UUID: GPU-1a2b)", "T4", "7.5"),
        ("NVIDIA Corporation GP102 [GeForce GTX 1080 Ti] (rev a1)", "GTX 1080 Ti", "6.1"),
        (" GeForce\u00ae RTX\u2122\u00a03090 ", "RTX 3090", "8.6"),
        ("nvidia-tesla-p100", "P100", "6.0"),
        ("8.6", "sm_86", "8.6"),
        ("sm_87", "sm_87", "8.7"),
        ("SM_90a", "sm_90", "9.0"),
        ("compute_130", "sm_130", "13.0"),
    ],
)
def test_gpus_are_found_by_the_names_people_type(typed, name, capability):
    gpu = catalog.load().gpus.find(typed)
    assert (gpu.name, gpu.capability) == (name, capability)


@pytest.mark.parametrize(
    "typed", ["", "NVIDIA", "GRID", "sm_", "sm_8", "sm_086", "11.8", "RTX 9090", "T4\n", "Radeon VII"]
)
def test_what_names_no_card_is_refused(typed):
    assert catalog.load().gpus.find(typed) is None


def test_no_name_of_the_catalog_hides_another():
    for entry in catalog.read("gpus")["entries"]:
        for model in (*entry.get("models", ()), *entry.get("arm", ())):
            names = model.split("|")
            found = {(gpu.name, gpu.capability) for gpu in map(catalog.load().gpus.find, names)}
            assert found == {(names[0], entry["capability"])}
        assert all(catalog.load().gpus.find(name).remark for name in entry.get("remarks", ()))


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("NVIDIA GH200 144G HBM3e", "host is Arm"),
        ("NVIDIA T4G", "host is Arm"),
        ("NVIDIA Tegra X2", "host is Arm"),
        ("sm_87", "host is Arm"),
        ("GT 730", "Fermi"),
        ("sm_99", "No card that the catalog knows"),
    ],
)
def test_a_name_that_can_mislead_comes_with_a_note(typed, words):
    [note] = catalog.load().gpus.find(typed).notes
    assert words in note


def test_a_capability_that_x86_cards_have_is_not_called_arm():
    assert not any(catalog.load().gpus.find(name).notes for name in ("H100", "sm_90", "T4", "B300"))


def test_a_hint_goes_by_the_model_and_not_by_its_brand():
    suggest = catalog.load().gpus.suggest
    assert suggest("NVIDIA GeForce RXT 3090").startswith("Did you mean RTX 3090")
    assert "Quadro" not in suggest("Quadro P9000")
    assert "nvidia-smi" in suggest("Voodoo 3")
    assert "need an NVIDIA card" in suggest("Radeon VII")
