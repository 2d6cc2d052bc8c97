"""The `schema` grader: the whole output against a JSON Schema.

Among `checks` it also reads the whole output, while the others read the field. There, a schema
whose `type` allows no object is applied to the field's value.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from gate.core.errors import GateError
from gate.core.grades import Grade
from gate.core.strict_json import parse_json
from gate.core.values import digest, shorten
from gate.graders.base import PASS, Context, Grader, Item, as_list, fail
from gate.runtime.disk import read_text


class Schema(Grader):
    file: str
    revision: str | None = None  # the schema's hash, so that loosening it changes the grader

    whole_output: ClassVar[bool] = True

    def reads_output(self, context: Context) -> bool:
        """Whether the schema allows an object. If not, it describes the field's value."""
        return "object" in as_list(self._read(context).get("type", "object"))

    def files(self) -> list[str]:
        return [self.file]

    def pinned(self, context: Context) -> Self:
        return self.model_copy(update={"revision": digest(self._read(context))})

    def grade(self, items: Sequence[Item], context: Context) -> list[Grade]:
        from jsonschema import Draft202012Validator, exceptions, validators
        from referencing import Registry
        from referencing.exceptions import Unresolvable

        schema = self._read(context)
        path = context.root / self.file
        try:
            draft = validators.validator_for(schema, default=Draft202012Validator)
            draft.check_schema(schema)
            validator = draft(schema, registry=Registry())  # an empty one, which fetches nothing
            faults = [exceptions.best_match(validator.iter_errors(item.actual)) for item in items]
        except exceptions.SchemaError as error:
            raise GateError(f"is not a valid JSON Schema: {error.message}.", path) from None
        except Unresolvable as error:
            raise GateError(f"refers to {error.ref}, which it lacks. Inline it.", path) from None
        return [
            fail(f"{fault.json_path}: {shorten(fault.message, 200)}") if fault else PASS
            for fault in faults
        ]

    def _read(self, context: Context) -> Any:
        path = context.root / self.file
        try:
            if isinstance(schema := parse_json(read_text(path)), dict):
                return schema
        except ValueError as error:
            raise GateError(f"is not valid JSON ({error}).", path) from None
        raise GateError("must hold a JSON Schema: one object.", path)
