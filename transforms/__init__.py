"""The gate as Beam transforms. `Gate` is the whole of it; the others are its steps, for wiring by hand."""

from transforms.count import Count
from transforms.files import GateFiles
from transforms.gate import Gate, GateOutputs
from transforms.group import GroupByEvent
from transforms.parse import Parse
from transforms.read import ReadMessages
from transforms.write import Write

__all__ = ["Count", "Gate", "GateFiles", "GateOutputs", "GroupByEvent", "Parse", "ReadMessages", "Write"]
