import json
import os
import re
import subprocess
import sys
import tomllib

import pytest
import yaml
from click.testing import CliRunner

from tests.support.processes import ROOT, TRIMTAB
from trimtab.controller.testing.assets import tool_path
from trimtab.kubeapi import ConfigError
from trimtab.tools.chart.files import MAX_NAME
from trimtab.tools.cli import main
from trimtab.tools.scaffold.origin import given_origin, recorded_origin
from trimtab.tools.scaffold.project import create_project
from trimtab.tools.scaffold.words import MAX_GROUP, MAX_KIND

NAME = "web_site-operator".ljust(MAX_NAME, "x")  # the longest name makes the longest lines
SLUG, PACKAGE = NAME.replace("_", "-"), NAME.replace("-", "_")


def run(project, *command, **env):
    env = os.environ | {"PYTHONPATH": str(project / "src")} | env
    done = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True, timeout=170)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    parent = tmp_path_factory.mktemp("new")
    assert f"trimtab dev {PACKAGE}" in run(parent, *TRIMTAB, "new", NAME)
    return parent / NAME


def follow_tutorial(project):
    """Returns the files that it edited."""
    diffs = re.findall(r"```diff\n--- (\S+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    for path, diff in diffs:
        text = (project / path).read_text()
        for hunk in diff.split("@@\n"):
            old, new = ("".join(line[1:] for line in hunk.splitlines(True) if line[0] != sign) for sign in "+-")
            assert text.count(old) == 1, f"{path} does not have, once: {old}"
            text = text.replace(old, new)
        (project / path).write_text(text)
    return [path for path, _ in diffs]


def test_it_passes_its_tests_as_generated_and_after_the_tutorials_edits(project, tmp_path):
    create_project("website-operator", tmp_path, ROOT.as_uri())
    edited = tmp_path / "website-operator"
    assert len(follow_tutorial(edited)) == 4
    both = ["-c", "pyproject.toml", "--import-mode=importlib", "tests", edited / "tests"]  # on one control plane
    assert "5 passed" in run(project, sys.executable, "-m", "pytest", *both, PYTHONPATH=str(edited / "src"))


CONVERGES = """
from test_website import hello
from trimtab.controller.testing import check_convergence
from trimtab.kubeapi.builtin.apps_v1 import Deployment
from PACKAGE import WebsiteReconciler

async def test_it_converges(control_plane):
    steps = [
        lambda kube: kube.apply(hello()),
        lambda kube: kube.make_ready(Deployment(metadata=hello().metadata)),
        lambda kube: kube.client.patch(hello(), {"spec": {"port": None}}),
    ]
    assert len(await check_convergence(control_plane, [WebsiteReconciler], steps)) > 15
"""


@pytest.mark.slow
def test_it_converges_under_faults(project, tmp_path):
    (test := tmp_path / "test_converges.py").write_text(CONVERGES.replace("PACKAGE", PACKAGE))
    search = os.pathsep.join(map(str, (project / "src", project / "tests")))
    assert "1 passed" in run(project, sys.executable, "-m", "pytest", "-c", "pyproject.toml", test, PYTHONPATH=search)


def test_it_passes_ruff_and_mypy(project):
    run(project, sys.executable, "-m", "ruff", "check")
    run(project, sys.executable, "-m", "ruff", "format", "--check")
    assert "4 source files" in run(
        project, sys.executable, "-m", "mypy", "--strict", MYPYPATH=str(ROOT / "build/links")
    )


def test_its_entry_point_and_its_dependency(project):
    declared = tomllib.loads((project / "pyproject.toml").read_text())["project"]
    assert declared["entry-points"]["trimtab.reconcilers"] == {SLUG: PACKAGE}
    assert declared["dependencies"] == [f"trimtab @ {ROOT.as_uri()}"]


def test_the_dockerfile_installs_every_dependency_but_trimtab_by_name(project, tmp_path):
    pyproject = (project / "pyproject.toml").read_text()
    (tmp_path / "pyproject.toml").write_text(pyproject.replace("dependencies = [", 'dependencies = ["trimtab-x>=1",'))
    dockerfile = (project / "Dockerfile").read_text().replace("\\\n", "")
    step = re.search(r"^RUN (.*> requirements.txt)$", dockerfile, re.MULTILINE)[1]
    run(tmp_path, "sh", "-c", step, PATH=f"{os.path.dirname(sys.executable)}:{os.defpath}")
    assert (tmp_path / "requirements.txt").read_text() == "trimtab-x>=1\n"


def test_its_chart_is_current_and_grants_what_the_reconciler_declares(project):
    def rights(manifests):
        rules = (rule for m in yaml.safe_load_all(manifests) if m and m["kind"] == "ClusterRole" for rule in m["rules"])
        return {
            (g, r, v) for rule in rules for g in rule["apiGroups"] for r in rule["resources"] for v in rule["verbs"]
        }

    rendered = run(project, tool_path("helm"), "template", SLUG, "chart")
    assert rights(rendered) == rights(run(project, *TRIMTAB, "manifests", "rbac", PACKAGE))
    assert ("apps", "deployments", "create") in rights(rendered)
    [deployment] = [m for m in yaml.safe_load_all(rendered) if m and m["kind"] == "Deployment"]
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    assert container["image"] == f"registry.example.com/{SLUG}:0.1.0"
    assert [arg for arg in container["args"] if "--reconciler" in arg] == [f"--reconciler={SLUG}"]
    assert container["args"][:2] == ["run", PACKAGE]
    assert deployment["spec"]["template"]["spec"]["securityContext"]["runAsGroup"] == 65532
    run(project, *TRIMTAB, "manifests", "chart", PACKAGE, "--name", SLUG, "--output", "chart", "--check")


@pytest.mark.slow
def test_projects_of_other_kinds_groups_and_scopes_pass_their_own_checks(tmp_path):
    asked = {
        "a" * MAX_NAME: ("L" + "o" * (MAX_KIND - 1), "g" * (MAX_GROUP - 4) + ".com", "Cluster"),
        "environments": ("Environment", "apps.example.com", "Cluster"),
        "classes": ("Class", "school.example.com", "Namespaced"),
    }
    for name, (kind, group, scope) in asked.items():
        run(tmp_path, *TRIMTAB, "new", name, "--kind", kind, "--group", group, "--scope", scope.lower())
        (crd,) = yaml.safe_load((tmp_path / name / "chart/files/crds.yaml").read_text())["items"]
        assert (crd["spec"]["names"]["kind"], crd["spec"]["group"], crd["spec"]["scope"]) == (kind, group, scope)
        (example,) = (yaml.safe_load(file.read_text()) for file in (tmp_path / name).glob("src/*/examples/*"))
        schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
        assert (example["kind"], set(example["spec"])) == (kind, set(schema["properties"]))
    first, sources = tmp_path / next(iter(asked)), os.pathsep.join(str(tmp_path / name / "src") for name in asked)
    tests = [tmp_path / name / "tests" for name in asked]
    run(tmp_path, sys.executable, "-m", "ruff", "check")
    run(tmp_path, sys.executable, "-m", "ruff", "format", "--check")
    assert "6 passed" in run(first, sys.executable, "-m", "pytest", "-c", "pyproject.toml", *tests, PYTHONPATH=sources)


@pytest.mark.parametrize(
    "option",
    ["--kind=backup", "--kind=A-B", '--kind=A"', "--group=backup", "--group=a.com/v1", "--group=", "--group=a.k8s.io"],
)
def test_a_bad_kind_or_group_gives_one_line_and_no_file(option, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["new", "shop", option])
    assert re.fullmatch(f"Error: {option.partition('=')[0]} .*\n", result.stderr)
    assert not list(tmp_path.iterdir())


async def test_the_server_accepts_its_example(project, kube, monkeypatch):
    monkeypatch.syspath_prepend(project / "src")
    website = __import__(f"{PACKAGE}.kinds").kinds.Website
    await kube.install_crds(website)
    await kube.apply(project / "src" / PACKAGE / "examples")
    assert (await kube.client.get(website, "hello")).spec.replicas == 2


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *(
            (name, "lower-case letters")
            for name in ("", "Web", "1web", "a b", "../web", "a--b", "web-", "é", "a\x1b\n")
        ),
        ("x" * (MAX_NAME + 1), "up to 40"),
        ("class", "a Python keyword"),
        ("operator", "standard library"),
        ("trimtab", "taken by Trimtab"),
        ("app_chart", "taken by Trimtab"),
        ("tests", "own folders"),
        ("yaml", "an installed module"),
    ],
    ids=ascii,
)
def test_a_bad_name_gives_one_line_and_no_file(name, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["new", name])
    assert result.exit_code == 1
    assert re.fullmatch(f"Error: [^\x1b\n]*{cause}.*\n", result.stderr)
    assert not list(tmp_path.iterdir())


def test_it_fills_a_folder_but_never_overwrites(tmp_path):
    (tmp_path / "shop").mkdir()
    mine = tmp_path / "shop/Dockerfile"
    mine.write_text("mine")
    with pytest.raises(ConfigError, match=r"Dockerfile exists, so nothing was written"):
        create_project("shop", tmp_path, "file:///trimtab")
    assert [(file, file.read_text()) for file in mine.parent.iterdir()] == [(mine, "mine")]

    mine = mine.rename(tmp_path / "shop/tests")  # a file where a folder must go
    with pytest.raises(ConfigError, match=r"cannot create .*tests"):
        create_project("shop", tmp_path, "file:///trimtab")
    assert [file for file in mine.parent.rglob("*") if file.is_file()] == [mine]

    mine = mine.rename(tmp_path / "shop/notes")
    assert all(file.is_file() for file in create_project("shop", tmp_path, "file:///trimtab"))
    assert mine.read_text() == "mine"


GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc1", "requested_revision": "main"}}


@pytest.mark.parametrize(
    ("record", "origin"),
    [
        ({"url": "https://me:hunter2@example.com/t.git", **GIT}, "git+https://example.com/t.git@abc1"),
        ({"url": "https://hunter2@example.com:8443/t", **GIT}, "git+https://example.com:8443/t@abc1"),
        ({"url": "ssh://git:hunter2@example.com/t", **GIT}, "git+ssh://git@example.com/t@abc1"),
        ({"url": "file:///t", "subdirectory": "a b", **GIT}, "git+file://localhost/t@abc1#subdirectory=a%20b"),
        ({"url": "https://example.com/t.whl?token=hunter2", "archive_info": {}}, "https://example.com/t.whl"),
        ({"url": "https://example.com/\"'$(x)\n.whl"}, "https://example.com/%22%27%24%28x%29.whl"),
    ],
)
def test_the_origin_is_pinned_and_has_no_credentials(record, origin):
    assert recorded_origin(json.dumps(record)) == origin


def test_a_local_origin_must_still_be_there(tmp_path):
    wheel = tmp_path / "my wheels é" / "trimtab-0.1.0-py3-none-any.whl"
    record = json.dumps({"url": wheel.as_uri(), "archive_info": {}})
    with pytest.raises(ConfigError, match=r"which is not there\. Pass --trimtab-source"):
        recorded_origin(record)
    wheel.parent.mkdir()
    wheel.touch()
    assert recorded_origin(record) == given_origin(str(wheel)) == wheel.as_uri()


def test_an_unknown_origin_says_what_to_pass():
    with pytest.raises(ConfigError, match=r"no record of where Trimtab came from\. Pass --trimtab-source"):
        recorded_origin(None)
    assert given_origin("git+https://me:hunter2@example.com/t@v1") == "git+https://example.com/t@v1"
