"""Says for each pair of arguments, a URL and a CA bundle, whether Ironic's Redfish library accepts the server."""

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
