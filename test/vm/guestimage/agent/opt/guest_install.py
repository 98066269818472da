"""An install_coreos step that leaves evidence on the disk instead of an OS."""

import json
import os
import pathlib
import socket
import subprocess
from typing import Any

from ironic_python_agent import hardware
from oslo_log import log

Json = dict[str, Any]

LOG = log.getLogger(__name__)
MARKER = b"installed by the guest's agent\n"
KEYFILES = pathlib.Path("/mnt/coreos/etc/NetworkManager/system-connections")


def read_live_root() -> None:
    """Fail, as coreos-installer would, if the live system's medium is gone."""
    subprocess.run(
        ["dd", "if=/dev/loop0", "of=/dev/null", "bs=1M", "iflag=direct"],
        check=True,
    )


def refuse_busy_partitions(disk: str) -> None:
    """Fail, as coreos-installer would, if LVM or a RAID holds a partition."""
    name = os.path.basename(disk)
    holders = list(pathlib.Path("/sys/block", name).glob("*/holders/*"))
    if holders:
        raise RuntimeError(f"found busy partitions: {holders}")


def lose_next_heartbeat() -> None:
    """Lose the heartbeat that announces the end of the step.

    The agent believes it delivered, as when Ironic answers 202 to a heartbeat
    for a locked node and then drops it.
    """
    client = hardware.API_CLIENT

    def lose(**_: Any) -> None:
        del client.heartbeat
        LOG.info("lost a heartbeat")

    client.heartbeat = lose


def cd_is_readable() -> bool:
    read = ["dd", "if=/dev/sr0", "of=/dev/null", "bs=2k", "count=1"]
    result = subprocess.run([*read, "iflag=direct"], capture_output=True)
    return result.returncode == 0


def network_links() -> Any:
    listing = subprocess.check_output(["ip", "-json", "-details", "address"])
    return json.loads(listing)


def keyfiles_to_copy(meta_data: Json) -> list[str]:
    default = os.getenv("IPA_COREOS_COPY_NETWORK", "").lower() == "true"
    if not meta_data.get("coreos_copy_network", default):
        return []
    return sorted(path.name for path in KEYFILES.iterdir())


def evidence(configdrive: Json) -> Json:
    return {
        "ignition": configdrive["user_data"],
        "keyfiles": keyfiles_to_copy(configdrive.get("meta_data", {})),
        "hostname": socket.gethostname(),
        "uefi": os.path.isdir("/sys/firmware/efi"),
        "cd": cd_is_readable(),
        "arguments": pathlib.Path("/proc/cmdline").read_text().split(),
        "links": network_links(),
    }


class InstallManager(hardware.HardwareManager):  # type: ignore[misc]
    HARDWARE_MANAGER_NAME = "GuestInstallManager"
    HARDWARE_MANAGER_VERSION = "1"

    def evaluate_hardware_support(self) -> Any:
        return hardware.HardwareSupport.SERVICE_PROVIDER

    def get_deploy_steps(self, node: Json, ports: list[Json]) -> list[Json]:
        # Priority 0 runs only when the deploy request names the step.
        step = {"interface": "deploy", "step": "install_coreos", "priority": 0}
        return [step]

    def install_coreos(self, node: Json, ports: list[Json]) -> None:
        disk = hardware.dispatch_to_managers(
            "get_os_install_device", permit_refresh=True
        )
        refuse_busy_partitions(disk)
        read_live_root()
        record = json.dumps(evidence(node["instance_info"]["configdrive"]))
        with open(disk, "r+b") as device:
            device.write(MARKER + record.encode())
            device.flush()
            os.fsync(device.fileno())
        lose_next_heartbeat()
