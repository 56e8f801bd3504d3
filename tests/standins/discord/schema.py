"""Checks request bodies against Discord's OpenAPI file."""

import functools
import json
import re
from pathlib import Path

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from .errors import Refusal


def _shape(path):
    return re.sub(r"\{\w+\}", "{}", path)


@functools.cache
def load(path):
    """Validators by method and path shape."""
    spec = json.loads(Path(path).read_text(encoding="utf-8"))
    # Discord writes ids as strings, and reads integers too.
    spec["components"]["schemas"]["SnowflakeType"]["type"] = ["string", "integer"]
    # The file also accepts an edit's body here, which would let any username through.
    execute = spec["paths"]["/webhooks/{webhook_id}/{webhook_token}"]["post"]
    del execute["requestBody"]["content"]["application/json"]["schema"]["anyOf"][1:]
    validators = {}
    for template, operations in spec["paths"].items():
        for method in operations.keys() & {"post", "put", "patch"}:
            if body := operations[method].get("requestBody", {}).get("content", {}).get("application/json"):
                schema = body["schema"] | {"components": spec["components"]}
                validators[method.upper(), _shape(template)] = Draft202012Validator(schema)
    return validators


def check(validators, request):
    validator = validators.get((request.method, _shape(request.route.template)))
    if validator and (error := best_match(validator.iter_errors(request.json))):
        raise Refusal(50035, f"schema: {error.json_path}: {error.message[-300:]}")
