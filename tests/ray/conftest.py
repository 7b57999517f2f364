"""One cluster for all the tests: two nodes, each with `host` and one plugin of its own."""

import os
import shutil
import signal
import sys

import pytest

pytest.register_assert_rewrite("command_runner")

from command_runner import BUILD, ROOT, VECTOR_PLUGIN, call, require_places  # noqa: E402

PACKAGE = BUILD / "python"  # from `make python`
WORKERS_MODULES = [str(ROOT / "examples/ray"), str(ROOT / "tests/ray")]
NO_MONITORS = {"include_dashboard": False, "include_log_monitor": False, "no_monitor": True}
SETTINGS = {
    # Idle workers and reports would only cost time.
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "REPORTER_UPDATE_INTERVAL_MS": "1000000",
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    # On a busy machine, slow is not dead.
    "RAY_health_check_failure_threshold": "100",
    "RAY_memory_monitor_refresh_ms": "0",
    "RAY_worker_register_timeout_seconds": "300",
    "RAY_SERVE_PROXY_HEALTH_CHECK_TIMEOUT_S": "300",
    "RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S": "300",
}


def pytest_configure():
    addresses = call("-oneline", "address", program=shutil.which("ip") or "/usr/sbin/ip").stdout
    if {line.split()[1] for line in addresses.splitlines()} != {"lo"}:
        raise pytest.UsageError("Ray must have no network: run this through tests/ray/isolated")

    signal.alarm(1200)  # Ray waits forever for what it cannot schedule
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    os.environ.pop("OARLOCK_PLUGIN_PATH", None)
    os.environ.update(SETTINGS, PYTHONPATH=str(PACKAGE))
    sys.path[:0] = [str(PACKAGE), *WORKERS_MODULES]


def install_with(plugin, folder):
    shutil.copytree(PACKAGE, folder, ignore=shutil.ignore_patterns("bin"))
    for file in folder.glob("oarlock/lib/oarlock/*.so"):
        if file.stem not in ("host", plugin):
            file.unlink()
    return str(folder)


@pytest.fixture(scope="session")
def nodes(tmp_path_factory):
    """Each node's plugin, by the node's id. A node has four CPUs."""
    import ray
    from ray.cluster_utils import Cluster

    cluster, plugins = Cluster(), {}
    for plugin in VECTOR_PLUGIN, "cpu_onednn":
        require_places(plugin)
        package = install_with(plugin, tmp_path_factory.mktemp("node") / "python")
        variables = {"PYTHONPATH": ":".join([package, *WORKERS_MODULES])}
        node = cluster.add_node(num_cpus=4, env_vars=variables, **NO_MONITORS)
        plugins[node.node_id] = plugin

    os.environ["RAY_ADDRESS"] = cluster.address
    yield plugins
    ray.shutdown()
    cluster.shutdown()


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Where the page's examples are run."""
    folder = tmp_path_factory.mktemp("reader")
    os.symlink(ROOT / "examples", folder / "examples")
    os.environ["PATH"] = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    return folder
