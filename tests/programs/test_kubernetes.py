"""The Kubernetes manifests, as far as they can be checked without a cluster."""

import pytest
from harness import BIN, SOURCE, run

kubernetes_validate = pytest.importorskip("kubernetes_validate")
yaml = pytest.importorskip("yaml")

FOLDER = SOURCE / "kubernetes"
pytestmark = pytest.mark.skipif(not FOLDER.exists(), reason="a bundle has no manifests")


def manifest(name):
    return yaml.safe_load((FOLDER / name).read_text())


@pytest.mark.parametrize("name", ["daemonset.yaml", "trainer.yaml"])
def test_a_manifest_fits_the_schema_and_a_misspelt_one_would_not(name):
    given = manifest(name)
    kubernetes_validate.validate(given, "1.33", strict=True)
    given["spec"]["volume"] = []
    with pytest.raises(kubernetes_validate.ValidationError, match="volume"):
        kubernetes_validate.validate(given, "1.33", strict=True)


def test_the_trainer_can_reach_the_daemon_whose_flags_exist():
    daemon = manifest("daemonset.yaml")["spec"]["template"]["spec"]
    trainer = manifest("trainer.yaml")["spec"]
    assert daemon["volumes"][0]["hostPath"]["path"] == trainer["volumes"][0]["hostPath"]["path"]
    groups = trainer["securityContext"]["supplementalGroups"]
    assert daemon["securityContext"]["runAsGroup"] in groups
    usage = run(BIN / "hopd", "--help").stdout
    assert all(flag in usage for flag in daemon["containers"][0]["args"][::2])
