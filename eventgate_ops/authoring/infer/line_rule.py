"""The rule that rejects a line that is no record, where it has a valid value in every column."""

from eventgate.contract import Contract
from eventgate.contract.reasons import CONFLICT
from eventgate.support.sql import SqlSyntax
from eventgate_ops.authoring.infer.other_lines import OtherLine
from eventgate_ops.authoring.infer.trial import Trial
from eventgate_ops.authoring.infer.writing import Written

_MOST_LABELS = 100


def add_rule_against(others: list[OtherLine], contract: Contract, trial: Trial, written: Written) -> bool:
    """Whether the draft needed one."""
    rejected = {line for reason in trial.reasons if reason.code != CONFLICT.kind for line in reason.lines}
    literal = SqlSyntax("bigquery").literal
    columns = {field.name: field.column for field in contract.common if field.is_text}
    passing = (one.label for one in others if one.label and one.line not in rejected)
    tests = []
    for label in dict.fromkeys(label for label in passing if label.column in columns):
        cell, text = f"TRIM(`{columns[label.column]}`)", literal(label.cell)
        tests.append(f"{label.test}({cell}, {text})" if label.test else f"{cell} = {text}")
    if tests:
        written.contract["rules"] = [{"name": "not-a-record", "reject_if": " OR ".join(tests[:_MOST_LABELS])}]
    if more := tests[_MOST_LABELS:]:
        written.doubt((), f"the rule not-a-record leaves out {len(more):,} more labels of totals; export without those")
    return bool(tests)
