"""Says whether Ironic's Redfish library accepts each server.

The arguments come in pairs: a URL, and the CA bundle to verify it with.
"""

import logging
import sys

from sushy import connector, exceptions


def accepts(url: str, bundle: str) -> bool:
    try:
        connector.Connector(url, verify=bundle, server_side_retries=0).get("/")
    except exceptions.ConnectionError as error:
        if "SSLError" not in str(error):
            raise
        return False
    return True


logging.disable()
for url, bundle in zip(sys.argv[1::2], sys.argv[2::2]):
    print(accepts(url, bundle))
