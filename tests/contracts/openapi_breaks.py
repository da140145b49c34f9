"""What in a new OpenAPI document would break a client that was written against the old one.

One rule does most of it: whatever one side may send, the other must accept. For a request the old
schema sends and the new accepts, and for a response it is the other way round. It knows the
keywords that FastAPI writes. A change to any other counts as a break.
"""

from dataclasses import dataclass

UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
INNER = ("items", "additionalProperties", "propertyNames")
PROSE = ("title", "description", "examples", "deprecated")
STRUCTURE = ("type", "const", "properties", "required", "default")


def breaks(old, new):
    found = []
    for path, operations in old["paths"].items():
        for method, before in operations.items():
            after = new["paths"].get(path, {}).get(method)
            causes = _of_operation(old, new, before, after) if after else ["it is gone"]
            found += [f"{method.upper()} {path}: {cause}" for cause in causes]
    return found


def _of_operation(old, new, before, after):
    if any(way not in after.get("security", [way]) for way in before.get("security", [{}])):
        yield "it needs other credentials"

    request = Direction(old, new, is_request=True)
    had, has = _inputs(before), _inputs(after)
    for name, given in has.items():
        if given.get("required") and not had.get(name, {}).get("required"):
            yield f"{name} is now required"
    for name, given in had.items():
        if name in has:
            yield from request.of_contents(given, has[name], name)
        else:
            yield f"{name} is gone"

    response = Direction(old, new, is_request=False)
    for status in after["responses"]:
        if status.startswith("2") and status not in before["responses"]:
            yield f"it may now answer {status}"
    for status, answer in before["responses"].items():
        if status in after["responses"]:
            yield from response.of_contents(answer, after["responses"][status], status)
        else:
            yield f"it no longer answers {status}"


def _inputs(operation):
    named = {f"{each['in']} {each['name']}": each for each in operation.get("parameters", [])}
    return named | ({"body": operation["requestBody"]} if "requestBody" in operation else {})


@dataclass
class Direction:
    old: dict
    new: dict
    is_request: bool

    def of_contents(self, before, after, at):
        if "schema" in before:
            yield from self._of_schemas(before["schema"], after.get("schema", {}), at, ())
        for media, content in before.get("content", {}).items():
            if media in after.get("content", {}):
                yield from self.of_contents(content, after["content"][media], at)
            else:
                yield f"{at} is no longer {media}"

    def _of_schemas(self, before, after, at, inside):
        if "$ref" in before:
            if before["$ref"] in inside:  # a schema that holds itself
                return
            inside += (before["$ref"],)
        if self.is_request and before.get("default") != after.get("default"):
            yield f"{at} has another default"
        olds, news = _choices(self.old, before), _choices(self.new, after)
        for sent in olds if self.is_request else news:
            pairs = [(sent, n) for n in news] if self.is_request else [(o, sent) for o in olds]
            fits = (list(self._of_choice(*pair, at, inside)) for pair in pairs if self._fit(*pair))
            change = "no longer takes" if self.is_request else "may now be"
            yield from min(fits, key=len, default=[f"{at} {change} {sent.get('type', 'anything')}"])

    def _fit(self, before, after):
        sent, accepted = (each.get("type") for each in self._roles(before, after))
        return accepted in (sent, None) or (sent, accepted) == ("integer", "number")

    def _of_choice(self, before, after, at, inside):
        sent, accepted = self._roles(before, after)
        for key, limit in accepted.items():
            if not _keeps(key, limit, sent.get(key)):
                yield f"{at} changed its {key} from {before.get(key)} to {after.get(key)}"
        gone = before.get("properties", {}).keys() - after.get("properties", {}).keys()
        yield from (f"{at}.{name} is gone" for name in sorted(gone))
        for name in accepted.get("required", []):
            if name not in sent.get("required", []) and name not in gone:
                yield f"{at}.{name} is now {'required' if self.is_request else 'optional'}"
        for name, schema in before.get("properties", {}).items():
            if name not in gone:
                yield from self._of_schemas(
                    schema, after["properties"][name], f"{at}.{name}", inside
                )
        for key in INNER:
            if isinstance(accepted.get(key), dict) and sent.get(key) is not False:
                inner = (
                    each[key] if isinstance(each.get(key), dict) else {} for each in (before, after)
                )
                yield from self._of_schemas(*inner, f"{at}[]", inside)

    def _roles(self, before, after):
        """The schema that sends, and the one that must accept."""
        return (before, after) if self.is_request else (after, before)


def _keeps(key, limit, sent):
    """Whether every value that the sender's keyword allows is within the accepter's."""
    if key in UPPER:
        return sent is not None and sent <= limit
    if key in LOWER:
        return sent is not None and sent >= limit
    if key == "enum":
        return sent is not None and all(value in limit for value in sent)
    if key == "additionalProperties" and limit is False:
        return sent is False
    return key in INNER + PROSE + STRUCTURE or sent == limit


def _choices(document, schema):
    """A schema as a list of plain alternatives, with no reference at the top."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return _choices(document, document["components"]["schemas"][name])
    if "anyOf" in schema:
        shared = {key: value for key, value in schema.items() if key != "anyOf"}
        return [shared | each for one in schema["anyOf"] for each in _choices(document, one)]
    return [schema | {"enum": [schema["const"]]}] if "const" in schema else [schema]
