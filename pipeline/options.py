"""The Flex Template's parameters. `templates/metadata.json` describes the same ones."""

import argparse

from apache_beam.options.pipeline_options import PipelineOptions
from eventgate.beam.settings import MEMORY, SHARDS, WINDOW


class GateOptions(PipelineOptions):
    @classmethod
    def _add_argparse_args(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--subscription", help="projects/PROJECT/subscriptions/NAME, for a streaming job.")
        parser.add_argument("--input", help="gs:// files or globs, separated by commas, for a batch job.")
        parser.add_argument("--envelope", help="pubsub, if each line of the input is a Pub/Sub message.")
        parser.add_argument("--store", help="bq://project.dataset, made by `eventgate setup`.")
        parser.add_argument("--contract", help="A gs:// address or a built-in name.")
        parser.add_argument("--window", default=WINDOW, help="Records of one window are judged together.")
        parser.add_argument("--memory", default=MEMORY, help="How long earlier windows are remembered.")
        parser.add_argument("--shards", type=int, default=SHARDS, help="The most shards that can be judged at once.")
        parser.add_argument("--evidence_dir", help="A gs:// folder for refused rows and very large payloads.")
