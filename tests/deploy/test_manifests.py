"""What the compose file and the Kubernetes manifests refer to, which no schema checks."""

import posixpath
import re
import tomllib
from urllib.parse import urlsplit

import httpx
import yaml

from rotgauge.scripted import ScriptedUpstream
from rotgauge.server import running
from rotgauge.settings import Settings
from tests.deploy.monitors import DEPLOY


def load(name):
    return yaml.safe_load((DEPLOY / name).read_text())


SERVICES = load("compose.yml")["services"]
KUSTOMIZATION = load("kubernetes/kustomization.yml")
RESOURCES = [
    resource
    for name in KUSTOMIZATION["resources"]
    for resource in yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text())
]
KINDS = {resource["kind"]: resource for resource in RESOURCES}
FOR_AGENTS, FOR_SCRAPES = (resource for resource in RESOURCES if resource["kind"] == "Service")
MONITOR = KINDS["ServiceMonitor"]["spec"]
POD = KINDS["Deployment"]["spec"]["template"]
(CONTAINER,) = POD["spec"]["containers"]
DOCKERFILE = (DEPLOY.parent / "Dockerfile").read_text()


def mounted(service):
    """The checkout's files, by their paths in the container."""
    pairs = [volume.split(":")[:2] for volume in SERVICES[service]["volumes"]]
    return {inside: DEPLOY / outside for outside, inside in pairs if outside.startswith(".")}


def test_compose_mounts_each_file_where_it_is_read():
    assert all(path.exists() for service in SERVICES for path in mounted(service).values())
    configs = {name: SERVICES[name]["command"][0].partition("=")[2] for name in ("prometheus", "alertmanager")}
    assert mounted("alertmanager")[configs["alertmanager"]] == DEPLOY / "alertmanager.yml"
    (rules,) = load(mounted("prometheus")[configs["prometheus"]])["rule_files"]
    assert mounted("prometheus")[posixpath.normpath(f"{configs['prometheus']}/../{rules}")] == DEPLOY / "alerts.yml"
    (provider,) = load("grafana/provisioning/dashboards/rotgauge.yml")["providers"]
    assert mounted("grafana")[provider["options"]["path"]] == DEPLOY / "grafana/dashboards"


def test_compose_services_find_each_other_and_publish_on_loopback_only():
    ports = {name: service["ports"][0].split(":") for name, service in SERVICES.items()}
    assert {port.split(":")[0] for service in SERVICES.values() for port in service["ports"]} == {"127.0.0.1"}
    config = load("compose/prometheus.yml")
    (source,) = load("grafana/provisioning/datasources/prometheus.yml")["datasources"]
    assert [
        *config["scrape_configs"][0]["static_configs"][0]["targets"],
        *config["alerting"]["alertmanagers"][0]["static_configs"][0]["targets"],
        urlsplit(source["url"]).netloc,
    ] == [f"{name}:{ports[name][2]}" for name in ("rotgauge", "alertmanager", "prometheus")]
    assert source["jsonData"]["timeInterval"] == config["global"]["scrape_interval"]


def test_every_scrape_has_the_job_name_that_the_alerts_need():
    jobs = {load(name)["scrape_configs"][0]["job_name"] for name in ("prometheus.yml", "compose/prometheus.yml")}
    needed = set(re.findall(r'job="(\w+)"', (DEPLOY / "alerts.yml").read_text()))
    assert jobs == needed == {FOR_SCRAPES["metadata"]["labels"][MONITOR["jobLabel"]]}
    assert KINDS["PrometheusRule"]["spec"] == load("alerts.yml")


def test_the_kubernetes_resources_select_each_other():
    for kind in ("Deployment", "PodDisruptionBudget"):
        assert KINDS[kind]["spec"]["selector"]["matchLabels"] == POD["metadata"]["labels"]
    for service in (FOR_AGENTS, FOR_SCRAPES):
        assert service["spec"]["selector"] == POD["metadata"]["labels"]
        (port,), (opened,) = service["spec"]["ports"], CONTAINER["ports"]
        assert (MONITOR["endpoints"][0]["port"], port["targetPort"]) == (port["name"], opened["name"])
    scaler = KINDS["HorizontalPodAutoscaler"]["spec"]
    assert scaler["scaleTargetRef"]["name"] == KINDS["Deployment"]["metadata"]["name"]
    assert scaler["metrics"][0]["resource"]["name"] in CONTAINER["resources"]["requests"]


def test_a_stopping_pod_is_scraped_once_and_gets_no_traffic():
    for service in (FOR_AGENTS, FOR_SCRAPES):
        is_scraped = MONITOR["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
        assert is_scraped == service["spec"].get("publishNotReadyAddresses", False) == (service is FOR_SCRAPES)


def test_the_manifests_agree_with_the_image():
    assert f"ROTGAUGE_PORT={CONTAINER['ports'][0]['containerPort']}\n" in DOCKERFILE
    assert "\nUSER {runAsUser}:{runAsGroup}\n".format(**POD["spec"]["securityContext"]) in DOCKERFILE
    version = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())["project"]["version"]
    assert KUSTOMIZATION["images"][0]["newTag"] == SERVICES["rotgauge"]["image"].partition(":")[2] == version


def test_each_variable_is_a_setting():
    text = DOCKERFILE + "".join(path.read_text() for path in DEPLOY.rglob("*.yml"))
    assert {"store"} < {name.lower() for name in re.findall(r"ROTGAUGE_(\w+)", text)} <= Settings.model_fields.keys()


def test_the_probes_and_the_scrape_are_answered_by_the_proxy_with_no_token(tmp_path):
    paths = [CONTAINER[f"{name}Probe"]["httpGet"]["path"] for name in ("startup", "readiness", "liveness")]
    paths.append(MONITOR["endpoints"][0]["path"])
    with ScriptedUpstream(lambda _: "Relayed.") as upstream:
        settings = Settings(upstream=upstream.url, port=0, data_dir=tmp_path, admin_token="a-token-for-this-test")
        with running(settings, log=False) as proxy, httpx.Client(base_url=proxy.url, trust_env=False) as client:
            # The kubelet and Prometheus name the pod, not loopback.
            assert [client.get(path, headers={"host": "pod.test:8417"}).status_code for path in paths] == [200] * 4
        assert not upstream.received
