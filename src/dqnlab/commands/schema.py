"""dqnlab schema"""

import json
from argparse import ArgumentParser, Namespace

from dqnlab.settings.schema import json_schema, reference


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--markdown", action="store_true", help="print the settings reference")


def run(options: Namespace) -> None:
    print(reference() if options.markdown else json.dumps(json_schema(), indent=1))
