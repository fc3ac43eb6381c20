"""Makes a pending timer hold the watermark on `BundleBasedDirectRunner`, as it does on Dataflow.

Without the hold, that runner moves the watermark to infinity before the last windows are judged, and the next
`GroupByKey` (a reshuffle, or `assert_that`) drops their rows as late. This leans on Beam's internals, which is one
reason why its version is pinned. Only DoFns of the class below are affected.
"""

from typing import Any

import apache_beam as beam
from apache_beam.runners.direct import transform_evaluator


class TimedDoFn(beam.DoFn):
    """A stateful DoFn whose event-time timers produce output."""


class _HoldingEvaluator(transform_evaluator._ParDoEvaluator):
    def finish_bundle(self) -> Any:
        result = super().finish_bundle()
        if isinstance(self._applied_ptransform.transform.dofn, TimedDoFn):
            states = self._step_context.existing_keyed_state | self._step_context.partial_keyed_state
            result.keyed_watermark_holds = {
                key: min((time for timers in state.timers.values() for time in timers.values()), default=None)
                for key, state in states.items()
            }
        return result


def hold_watermark_for_timers() -> None:
    transform_evaluator.TransformEvaluatorRegistry._test_evaluators_overrides.setdefault(beam.ParDo, _HoldingEvaluator)
