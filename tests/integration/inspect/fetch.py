"""fetch.py urllib|requests URL...: prints each page. The first request has $TOKEN."""

import os
import sys
import urllib.request

headers = {"Authorization": f"Bearer {os.environ['TOKEN']}"}
for url in sys.argv[2:]:
    if sys.argv[1] == "requests":
        import requests

        print(requests.get(url, headers=headers).text, end="")
    else:
        print(urllib.request.urlopen(urllib.request.Request(url, headers=headers)).read().decode(), end="")
    headers = {}
