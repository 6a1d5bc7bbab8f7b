"""The host-independent entry points for installing and uninstalling."""

from typing import NamedTuple, Protocol

from gitprojects.agents.install import claude, codex, opencode
from gitprojects.agents.install.transaction import HostFileChange, InstallTransaction
from gitprojects.core.model.settings import Settings

_HOST_MODULES: frozendict[str, _HostModule] = frozendict(claude=claude, codex=codex, opencode=opencode)


class _HostModule(Protocol):
    TITLE: str

    def get_config_directory(self) -> str: ...
    def add_integration(self, transaction: InstallTransaction, settings: Settings) -> None: ...
    def remove_integration(self, transaction: InstallTransaction) -> None: ...


class HostInstallReport(NamedTuple):
    title: str
    changes: list[HostFileChange]
    messages: list[str]


def install_host(host_name: str, settings: Settings) -> HostInstallReport:
    host = _HOST_MODULES[host_name]
    transaction = InstallTransaction(host.get_config_directory())
    transaction.add_launcher()
    host.add_integration(transaction, settings)
    return HostInstallReport(host.TITLE, transaction.install(), transaction.messages)


def uninstall_host(host_name: str) -> HostInstallReport:
    host = _HOST_MODULES[host_name]
    transaction = InstallTransaction(host.get_config_directory())
    host.remove_integration(transaction)
    return HostInstallReport(host.TITLE, transaction.uninstall(), transaction.messages)
