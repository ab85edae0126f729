"""Download the files that cannot ship with the package, once, into a cache folder."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from .._utils import shows_progress

CACHE_VARIABLE = "SCPOTENCY_DATA_DIR"

_RETRIES = 2  # pooch waits 1 s, then 2 s.
_TIMEOUT_SECONDS = 30  # Of silence from the server.
_HOST = "https://raw.githubusercontent.com"
_SCENT = "aet21/SCENT/99261833818bbb54b6fcac8aa69f7a897ef93fe0"
_LANDSCENT = "ChenWeiyan/LandSCENT/ea35ec91690d399d2cb9d8147b7d0d77ce16f6b4"
_FASTTOPICS = "cran/fastTopics/f7591191a36923d5afb1d49cbc067e3bcd4a1c4e"


class Remote(NamedTuple):
    """Where a file lies, and what it must hold."""

    commit: str
    sha256: str


REGISTRY = {
    "net13Jun12.rda": Remote(_SCENT, "9a07cf79513aa719e2c8aa56676150732457f6fa132c5ed239e5a25a3601ee41"),
    "net17Jan16.rda": Remote(_SCENT, "4b1a1dbbf3572fbe79d9057d425c7a75b0e849a45c6eaad41d23a90db42b0202"),
    "rawExample.m.RData": Remote(_LANDSCENT, "741893c4ff8d3a5b1de21701116030c1725ddf5f1ac4a0e174a3e01a022ecc1a"),
    "phenoExample.v.RData": Remote(_LANDSCENT, "dbd87c167654d416013134adb35b6d3df10c1f0f8e9b45e01f5e9f0508cb6128"),
    "SR4.v.RData": Remote(_LANDSCENT, "1af9c6d71fe3c58373fb96d8fd7289e8cfd4f9661ec2954755e4e449e546e6e7"),
    "tsne.o.RData": Remote(_LANDSCENT, "a114e2248594242c33779b5fe4791907f58f38f3187778d86df1dfe1a1b96ddf"),
    "potS.v.RData": Remote(_LANDSCENT, "29909c80958c953befad00d0fac5ca9baf34108d8fea7559585bf17c200358d5"),
    "pbmc_facs.RData": Remote(_FASTTOPICS, "90ae0879b8c7ba4d456f9a0d1be964213b0dda6788a7b05b48d867b9f76f2946"),
}


def cache_folder() -> Path:
    if folder := os.environ.get(CACHE_VARIABLE):
        return Path(folder).expanduser()
    import pooch

    return pooch.os_cache("scpotency")


def download(name: str) -> Path:
    """Return the path of a registered file, fetching it unless the cache holds an intact copy."""
    import pooch

    folder = cache_folder()
    url = f"{_HOST}/{REGISTRY[name].commit}/data/{name}"
    hashes = {name: f"sha256:{REGISTRY[name].sha256}"}
    cache = pooch.Pooch(folder.resolve(), "", registry=hashes, urls={name: url}, retry_if_failed=_RETRIES)
    path = folder / name
    try:
        return Path(cache.fetch(name, downloader=_save_with_usual_mode))
    except (OSError, ValueError) as error:  # The errors of requests are OSErrors; pooch's for a wrong hash is not.
        elsewhere = f"or set {CACHE_VARIABLE} to a folder"
        if isinstance(error, PermissionError):
            if os.path.exists(path) and not os.access(path, os.R_OK):
                remedy = f"Ask its owner to make it readable, {elsewhere} of your own."
                raise PermissionError(f"You may not read {path}. {remedy}") from error
            remedy = f"Ask its owner to run `scpotency fetch`, {elsewhere} of your own."
            raise PermissionError(f"You may not write {name} to {folder}. {remedy}") from error
        cause = type(error).__name__ if isinstance(error, OSError) else "what arrived has the wrong SHA-256 hash"
        damaged = " The copy in the cache is damaged." if os.path.exists(path) else ""
        remedy = f"Get it from {url} and save it as {path}, {elsewhere} that holds it."
        raise OSError(f"Could not download {name} ({cause}).{damaged} {remedy}") from error


def _save_with_usual_mode(url: str, temporary: str, cache: Any) -> None:
    """Download into a new file, which follows the umask and the folder's rules. pooch's own is for its owner alone."""
    import pooch

    os.remove(temporary)
    with open(temporary, "xb") as file:
        pooch.HTTPDownloader(progressbar=shows_progress(), timeout=_TIMEOUT_SECONDS)(url, file, cache)
