"""Runs the Python blocks of one page in one namespace. Each line of stdin is a block in JSON, and gets a status."""

import json
import os
import sys
import traceback


def main() -> None:
    # The blocks read nothing, and print to the file behind stderr.
    requests, statuses = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path[0] = ""
    namespace = {"__name__": "__main__"}
    for request in requests:
        status = 0
        try:
            exec(compile(json.loads(request), "block", "exec"), namespace)
        except Exception:
            traceback.print_exc()
            status = 1
        print(status, file=statuses, flush=True)


if __name__ == "__main__":
    main()
