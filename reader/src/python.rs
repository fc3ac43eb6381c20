//! The module `eventgate.support._reader`, which `_reader.pyi` documents.
//!
//! Work on a batch releases the interpreter's lock.

use arrow_array::types::{Decimal128Type, Int64Type};
use arrow_array::{
    Array, ArrowPrimitiveType, BinaryArray, Int32Array, PrimitiveArray, StructArray, UInt8Array, UInt32Array,
};
use arrow_buffer::NullBufferBuilder;
use arrow_data::ArrayData;
use arrow_pyarrow::PyArrowType;
use arrow_schema::{ArrowError, DataType};
use hmac::{Hmac, Mac};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyDict, PyList};
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::xxh3_128;

use crate::cells::{self, Cell, Cells, Elements};
use crate::plan::{Field, Keys, Plan};
use crate::tape::Kind;
use crate::texts::Texts;
use crate::{fingerprint, json_text, spellings};

type Arrow = PyArrowType<ArrayData>;

#[pymodule]
mod _reader {
    #[pymodule_export]
    use super::{Reader, canonical_json, crc32, decimals, fingerprints, hmac_sha256, instants, integers, sha256, xxh3};
}

#[pyclass(frozen, module = "eventgate.support._reader")]
struct Reader {
    keys: Keys,
    max_depth: usize,
}

#[pymethods]
impl Reader {
    #[new]
    fn new(keys: &Bound<PyDict>, max_depth: usize) -> PyResult<Self> {
        Ok(Self { keys: keys_from(keys)?, max_depth })
    }

    fn read(&self, py: Python, payloads: Arrow, keep_unknown: bool) -> PyResult<(ReadCells, Option<Arrow>)> {
        let payloads = binary(payloads)?;
        py.detach(|| {
            let mut extra = keep_unknown.then(|| Texts::with_rows(payloads.len()));
            let each = payloads.iter().map(Option::unwrap_or_default);
            let cells = cells::read(&self.keys, each, self.max_depth, extra.as_mut());
            Ok((ReadCells::new(cells)?, extra.map(|extra| extra.finish().map(arrow)).transpose()?))
        })
        .map_err(refused)
    }

    fn texts(&self, payloads: Vec<PyBackedBytes>) -> PyResult<Vec<Vec<Option<String>>>> {
        let (_, cells) = cells::read(&self.keys, payloads.iter().map(AsRef::as_ref), self.max_depth, None).finish();
        let as_string = |text: Option<&[u8]>| text.map(|text| String::from_utf8_lossy(text).into_owned());
        cells.into_iter().map(|cell| Ok(cell.text.finish().map_err(refused)?.iter().map(as_string).collect())).collect()
    }
}

#[pyfunction]
fn integers(py: Python, texts: Arrow) -> PyResult<Arrow> {
    typed::<Int64Type>(py, texts, spellings::integer).map(arrow)
}

#[pyfunction]
fn decimals(py: Python, texts: Arrow, digits: u8, scale: u8) -> PyResult<Arrow> {
    let units = typed::<Decimal128Type>(py, texts, |text| spellings::decimal(text, digits.into(), scale.into()))?;
    units.with_precision_and_scale(digits, scale.try_into()?).map(arrow).map_err(refused)
}

#[pyfunction]
fn instants(py: Python, texts: Arrow) -> PyResult<Arrow> {
    typed::<Int64Type>(py, texts, spellings::instant).map(arrow)
}

#[pyfunction]
fn canonical_json(py: Python, texts: Arrow) -> PyResult<Arrow> {
    let texts = binary(texts)?;
    py.detach(|| json_text::canonical(&texts)).map(arrow).map_err(refused)
}

#[pyfunction]
fn fingerprints(py: Python, rows: Arrow) -> PyResult<Vec<u8>> {
    if !matches!(rows.0.data_type(), DataType::Struct(_)) {
        return Err(PyTypeError::new_err("expected a struct array"));
    }
    py.detach(|| fingerprint::fingerprints(&StructArray::from(rows.0))).map_err(refused)
}

#[pyfunction]
fn crc32(py: Python, values: Arrow) -> PyResult<Arrow> {
    let values = binary(values)?;
    let sums = values.iter().map(|value| crc32fast::hash(value.unwrap_or_default()));
    Ok(arrow(py.detach(|| UInt32Array::from_iter_values(sums))))
}

#[pyfunction]
fn xxh3(py: Python, values: Arrow) -> PyResult<Vec<u8>> {
    let values = binary(values)?;
    Ok(py.detach(|| values.iter().flat_map(|value| xxh3_128(value.unwrap_or_default()).to_be_bytes()).collect()))
}

#[pyfunction]
fn sha256(py: Python, values: Arrow) -> PyResult<Vec<u8>> {
    let values = binary(values)?;
    Ok(py.detach(|| values.iter().flat_map(|value| Sha256::digest(value.unwrap_or_default())).collect()))
}

#[pyfunction]
#[pyo3(name = "hmac")]
fn hmac_sha256(py: Python, key: &[u8], values: Arrow) -> PyResult<Vec<u8>> {
    let values = binary(values)?;
    let keyed = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    let of = |value: Option<&[u8]>| keyed.clone().chain_update(value.unwrap_or_default()).finalize().into_bytes();
    Ok(py.detach(|| values.iter().flat_map(of).collect()))
}

fn keys_from(keys: &Bound<PyDict>) -> PyResult<Keys> {
    let members = keys.iter().map(|(key, plan)| Ok((key.extract()?, plan_from(&plan)?)));
    members.collect::<PyResult<_>>().map(Keys::new)
}

fn plan_from(plan: &Bound<PyAny>) -> PyResult<Plan> {
    if let Ok(keys) = plan.cast() {
        return keys_from(keys).map(Plan::Object);
    }
    if let Ok(plans) = plan.cast::<PyList>() {
        return plans.iter().map(|plan| plan_from(&plan)).collect::<PyResult<_>>().map(Plan::Shared);
    }
    let (takes, as_json, separator, elements): (Vec<String>, bool, char, Option<Bound<PyAny>>) = plan.extract()?;
    Ok(Plan::Field(Field {
        takes: takes.iter().filter(|name| *name != "exponent").map(|name| kind_named(name)).collect::<PyResult<_>>()?,
        as_json,
        decimal_separator: separator as u8,
        keeps_exponent: takes.iter().any(|name| name == "exponent"),
        elements: elements.map(|plan| plan_from(&plan).map(Box::new)).transpose()?,
    }))
}

fn kind_named(name: &str) -> PyResult<Kind> {
    Ok(match name {
        "boolean" => Kind::Boolean,
        "integer" => Kind::Integer,
        "fraction" => Kind::Fraction,
        "string" => Kind::String,
        "array" => Kind::Array,
        "object" => Kind::Object,
        _ => return Err(PyValueError::new_err(format!("{name} is no kind of JSON value"))),
    })
}

#[derive(IntoPyObject)]
struct ReadCells(Arrow, Vec<ReadCell>);

#[derive(IntoPyObject)]
struct ReadCell(Arrow, Arrow, Option<(Arrow, ReadCells)>);

impl ReadCells {
    fn new(cells: Cells) -> Result<Self, ArrowError> {
        let (shapes, cells) = cells.finish();
        Self::of(shapes, cells)
    }

    fn of(shapes: Vec<u8>, cells: Vec<Cell>) -> Result<Self, ArrowError> {
        Ok(Self(arrow(UInt8Array::from(shapes)), cells.into_iter().map(ReadCell::new).collect::<Result<_, _>>()?))
    }
}

impl ReadCell {
    fn new(cell: Cell) -> Result<Self, ArrowError> {
        let elements = match cell.elements {
            None => None,
            Some((offsets, Elements::Objects(cells))) => Some((offsets, ReadCells::new(cells)?)),
            Some((offsets, Elements::Values(item))) => Some((offsets, ReadCells::of(Vec::new(), vec![*item])?)),
        };
        let elements = elements.map(|(offsets, cells)| (arrow(Int32Array::from(offsets)), cells));
        Ok(Self(arrow(cell.text.finish()?), arrow(UInt8Array::from(cell.lacks)), elements))
    }
}

fn typed<T: ArrowPrimitiveType>(
    py: Python,
    texts: Arrow,
    parse: impl Fn(&[u8]) -> Option<T::Native> + Sync,
) -> PyResult<PrimitiveArray<T>> {
    let texts = binary(texts)?;
    Ok(py.detach(|| {
        let mut nulls = NullBufferBuilder::new(texts.len());
        let values = texts.iter().map(|text| text.and_then(&parse)).inspect(|value| nulls.append(value.is_some()));
        PrimitiveArray::new(values.map(Option::unwrap_or_default).collect(), nulls.finish())
    }))
}

/// Text crosses as binary both ways, which spares it a second check for UTF-8.
fn binary(array: Arrow) -> PyResult<BinaryArray> {
    match array.0.data_type() {
        DataType::Binary => Ok(array.0.into()),
        other => Err(PyTypeError::new_err(format!("expected a binary array, not {other}"))),
    }
}

fn arrow(array: impl Array) -> Arrow {
    PyArrowType(array.into_data())
}

fn refused(error: ArrowError) -> PyErr {
    PyValueError::new_err(error.to_string())
}
