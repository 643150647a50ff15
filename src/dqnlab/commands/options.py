"""Options that several commands share."""

import json
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from dqnlab.paper.blocks import one_line


def add_params(parser: ArgumentParser) -> None:
    parser.add_argument("--params", default="params.yaml", metavar="FILE")


def add_studies(parser: ArgumentParser) -> None:
    parser.add_argument(
        "studies", nargs="*", metavar="STUDY", help="by default all that have begun"
    )
    add_params(parser)


def add_model_options(parser: ArgumentParser) -> None:
    parser.add_argument("--env", metavar="ID", help="by default the model's own, or CartPole-v1")
    parser.add_argument("--env-kwargs", type=_mapping, metavar="JSON")
    parser.add_argument("--protocol", choices=["standard", "course"])
    parser.add_argument("--seed", type=int, help="decides the start states")
    parser.add_argument("--key", help="which network of a checkpoint that holds several")
    parser.add_argument(
        "--assume-relu-chain",
        action="store_true",
        help="read the layers in stored order with ReLU between, where their names do not show it",
    )


def _mapping(text: str) -> dict[str, Any]:
    if not isinstance(value := json.loads(text), dict):
        raise ArgumentTypeError('write a JSON object, such as {"gravity": -5}')
    return value


def say(text: str) -> None:
    print(one_line(text))
