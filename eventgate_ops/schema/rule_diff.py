"""What changes between the rules of two versions. They are compared as compiled, so a changed macro shows."""

from collections.abc import Iterator

from eventgate.contract import Contract
from eventgate.contract.spec import RuleSpec
from eventgate.store.conversions import namesake
from eventgate_ops.schema.findings import ATTENTION, INFO, Finding, finding, keeps_other_cases
from eventgate_ops.schema.narrowing import trims_anew

_Test = tuple[object, ...]
"""What a rule asks of a record."""


def earlier_form(old: Contract, form: Contract) -> Contract | None:
    """The form of `old` that judged this later form's records. None if it rejected them all."""
    names = {case.value: case.name for case in old.cases}
    if form.case and form.case.value in names:
        return old.forms[names[form.case.value]]
    return old.forms[None] if not form.case or not old.cases or keeps_other_cases(old) else None


def rule_findings(old: Contract, new: Contract) -> Iterator[Finding]:
    was, now = (
        {rule.name: (rule, test) for form in one.forms.values() for rule, test in _tests(form)} for one in (old, new)
    )
    rejecting = {name for form in new.forms.values() for name in _newly_rejecting(earlier_form(old, form), form)}
    for name in sorted(was.keys() | now.keys()):
        if was.get(name) != now.get(name) or name in rejecting:
            change = "new" if name not in was else "changed" if name in now else "removed"
            level, effect = (ATTENTION, ", and can reject records that were valid") if name in rejecting else (INFO, "")
            yield finding(
                level, f"{change}-rule", f"the rule {name} is {change}{effect}; verdicts already written stay"
            )
    inputs = dict(one for form in new.forms.values() for one in _with_other_input(earlier_form(old, form), form))
    for name in sorted(inputs.keys() - rejecting):
        message = f"the rule {name} can reject records that were valid, since {inputs[name]}"
        yield finding(ATTENTION, "changed-rule", message)


def _with_other_input(earlier: Contract | None, form: Contract) -> Iterator[tuple[str, str]]:
    """Rules that ask what they did, of other values. Each with the cause."""
    if earlier is None or not form.spec.rules:
        return
    from eventgate.checking.rules.compiled import conditions_of
    from eventgate.checking.rules.lookups import lost_keys
    from eventgate.checking.rules.references import reference_of

    trimmed = [field for field in form.fields if (was := namesake(earlier.fields, field)) and trims_anew(was, field)]
    for rule in form.spec.rules:
        if rule.severity != "reject" and not _can_fail(form, rule):
            continue
        reference = None if rule.reject_if else reference_of(form, rule)
        reads = {reference.top.column} if reference else conditions_of(form)[rule.name].reads
        if labels := [field.label for field in trimmed if field.column in reads]:
            yield rule.name, f"it now reads {', '.join(labels)} trimmed"
        elif reference and reference.lookup in earlier.spec.lookups and (lost := lost_keys(earlier, form, reference)):
            yield rule.name, f"the lookup {reference.lookup} has lost {lost:,} of its keys"


def _newly_rejecting(earlier: Contract | None, form: Contract) -> Iterator[str]:
    if earlier is None:
        return
    before = _tests(earlier)
    for rule, test in _tests(form):
        severities = {other.severity for other, known in before if known == test}
        # A warning rejects a record on which it fails, as by a division by zero.
        if ("reject" not in severities) if rule.severity == "reject" else (not severities and _can_fail(form, rule)):
            yield rule.name


def _tests(form: Contract) -> list[tuple[RuleSpec, _Test]]:
    if not form.spec.rules:
        return []
    from eventgate.checking.rules.compiled import conditions_of  # sqlglot is slow to import
    from eventgate.checking.rules.references import reference_of

    def test(rule: RuleSpec) -> _Test:
        if rule.reject_if:
            return (conditions_of(form)[rule.name].bigquery,)
        reference = reference_of(form, rule)
        lookup = form.spec.lookups[reference.lookup]
        return reference.key.label, lookup.file, lookup.table, reference.column

    return [(rule, test(rule)) for rule in form.spec.rules]


def _can_fail(form: Contract, rule: RuleSpec) -> bool:
    from eventgate.checking.rules.compiled import conditions_of

    return bool(rule.reject_if and conditions_of(form)[rule.name].fails)
