//! A batch of payloads to the text of each field. Its definition is `json_cells.json_cells`.
//!
//! A tree of decoders mirrors the plan. An object's decoder only finds its members and hands them on.

use crate::json_text::{write_scale_free, write_unknown, write_value};
use crate::plan::{Field, Keys, Plan};
use crate::tape::{Kind, Tape, Unreadable};
use crate::texts::Texts;

/// What is to be said of a payload, or of an array's element, as a whole. Python knows the numbers.
#[derive(Clone, Copy)]
enum Shape {
    Fine = 0,
    Syntax = 1,
    TooDeep = 2,
    NotAnObject = 3,
    UnknownKey = 4,
}

/// Why a field has no text, unless its value is null. Python knows the numbers.
#[derive(Clone, Copy)]
enum Lack {
    None = 0,
    Absent = 1,
    WrongKind = 2,
}

/// Where a value is on the tape.
type Found = Result<usize, Lack>;

/// The cells of payloads, or of the objects in an array.
pub struct Cells<'p> {
    /// A `Shape` for each row.
    pub shapes: Vec<u8>,
    object: Object<'p>,
}

pub struct Cell<'p> {
    field: &'p Field,
    pub text: Texts,
    /// A `Lack` for each row.
    pub lacks: Vec<u8>,
    /// For an array: where each row's elements start, and the elements.
    pub elements: Option<(Vec<i32>, Elements<'p>)>,
}

pub enum Elements<'p> {
    Values(Box<Cell<'p>>),
    Objects(Cells<'p>),
}

enum Decoder<'p> {
    Object(Object<'p>),
    Field(Cell<'p>),
    Shared(Vec<Decoder<'p>>),
}

struct Object<'p> {
    keys: &'p Keys,
    members: Vec<Decoder<'p>>,
    /// For the row at hand.
    found: Vec<Found>,
}

/// Reads every payload. With `extra`, unknown keys are written there and are no fault.
pub fn read<'p, 'a>(
    keys: &'p Keys,
    payloads: impl ExactSizeIterator<Item = &'a [u8]>,
    max_depth: usize,
    mut extra: Option<&mut Texts>,
) -> Cells<'p> {
    let (mut tape, mut cells) = (Tape::default(), Cells::new(keys, payloads.len()));
    for payload in payloads {
        let mut shape = match tape.parse(payload, max_depth) {
            Ok(()) => cells.decode(&tape, 0),
            Err(fault) => {
                cells.object.decode(&tape, Err(Lack::Absent));
                if fault == Unreadable::Syntax { Shape::Syntax } else { Shape::TooDeep }
            }
        };
        if let Some(extra) = &mut extra {
            let has_unknown = matches!(shape, Shape::UnknownKey);
            if has_unknown {
                write_unknown(keys, &tape, 0, &mut extra.bytes);
                shape = Shape::Fine;
            }
            extra.end(has_unknown);
        }
        cells.shapes.push(shape as u8);
    }
    cells
}

impl<'p> Cells<'p> {
    fn new(keys: &'p Keys, rows: usize) -> Self {
        Self { shapes: Vec::with_capacity(rows), object: Object::new(keys, rows) }
    }

    fn decode(&mut self, tape: &Tape, at: usize) -> Shape {
        let is_object = tape.tokens[at].kind == Kind::Object;
        match self.object.decode(tape, if is_object { Ok(at) } else { Err(Lack::Absent) }) {
            true => Shape::UnknownKey,
            false if is_object => Shape::Fine,
            false => Shape::NotAnObject,
        }
    }

    /// The shapes, and the cell of each field, depth first.
    pub fn finish(self) -> (Vec<u8>, Vec<Cell<'p>>) {
        let mut cells = Vec::new();
        self.object.collect(&mut cells);
        (self.shapes, cells)
    }
}

impl<'p> Decoder<'p> {
    fn new(plan: &'p Plan, rows: usize) -> Self {
        match plan {
            Plan::Object(keys) => Self::Object(Object::new(keys, rows)),
            Plan::Field(field) => Self::Field(Cell::new(field, rows)),
            Plan::Shared(plans) => Self::Shared(plans.iter().map(|plan| Self::new(plan, rows)).collect()),
        }
    }

    #[inline]
    fn decode(&mut self, tape: &Tape, found: Found) -> bool {
        match self {
            Self::Object(object) => object.decode(tape, found),
            Self::Field(cell) => cell.decode(tape, found),
            Self::Shared(decoders) => {
                for decoder in decoders {
                    decoder.decode(tape, found);
                }
                false
            }
        }
    }

    fn collect(self, cells: &mut Vec<Cell<'p>>) {
        match self {
            Self::Object(object) => object.collect(cells),
            Self::Field(cell) => cells.push(cell),
            Self::Shared(decoders) => decoders.into_iter().for_each(|decoder| decoder.collect(cells)),
        }
    }
}

impl<'p> Object<'p> {
    fn new(keys: &'p Keys, rows: usize) -> Self {
        let members = keys.members.iter().map(|(_, plan)| Decoder::new(plan, rows));
        Self { keys, members: members.collect(), found: vec![Err(Lack::Absent); keys.members.len()] }
    }

    /// Adds one row to every cell below, and says whether there was an unknown key at any depth.
    fn decode(&mut self, tape: &Tape, found: Found) -> bool {
        let mut has_unknown = false;
        match found.map(|at| (at, tape.tokens[at].kind)) {
            Ok((at, Kind::Object)) => {
                self.found.fill(Err(Lack::Absent));
                let mut next_in_order = 0;
                for child in tape.children(at) {
                    match self.keys.place_of(tape, tape.tokens[child].key, next_in_order) {
                        Some(place) => (self.found[place], next_in_order) = (Ok(child), place + 1),
                        None => has_unknown = true,
                    }
                }
            }
            Ok((_, Kind::Null)) => self.found.fill(Err(Lack::Absent)),
            Ok(_) => self.found.fill(Err(Lack::WrongKind)),
            Err(lack) => self.found.fill(Err(lack)),
        }
        for (member, &found) in self.members.iter_mut().zip(&self.found) {
            has_unknown |= member.decode(tape, found);
        }
        has_unknown
    }

    fn collect(self, cells: &mut Vec<Cell<'p>>) {
        self.members.into_iter().for_each(|member| member.collect(cells));
    }
}

impl<'p> Cell<'p> {
    fn new(field: &'p Field, rows: usize) -> Self {
        let elements = field.elements.as_deref().map(|plan| match plan {
            Plan::Object(keys) => (vec![0], Elements::Objects(Cells::new(keys, rows))),
            Plan::Field(item) => (vec![0], Elements::Values(Box::new(Cell::new(item, rows)))),
            Plan::Shared(_) => unreachable!("an array's elements have one plan"),
        });
        Self { field, text: Texts::with_rows(rows), lacks: Vec::with_capacity(rows), elements }
    }

    /// Adds one row, and says whether an array's objects had an unknown key.
    fn decode(&mut self, tape: &Tape, found: Found) -> bool {
        let found = found.and_then(|at| match tape.tokens[at].kind {
            Kind::Null => Err(Lack::None),
            kind if self.field.takes.contains(&kind) => Ok(at),
            _ => Err(Lack::WrongKind),
        });
        if let Ok(at) = found {
            self.write_text(tape, at);
        }
        self.text.end(found.is_ok());
        self.lacks.push(found.err().unwrap_or(Lack::None) as u8);
        let Some((offsets, elements)) = &mut self.elements else {
            return false;
        };
        let (mut has_unknown, mut end) = (false, offsets[offsets.len() - 1]);
        for element in found.into_iter().flat_map(|at| tape.children(at)) {
            end += 1;
            match elements {
                Elements::Values(cell) => has_unknown |= cell.decode(tape, Ok(element)),
                Elements::Objects(cells) => {
                    let shape = cells.decode(tape, element);
                    has_unknown |= matches!(shape, Shape::UnknownKey);
                    cells.shapes.push(shape as u8);
                }
            }
        }
        offsets.push(end);
        has_unknown
    }

    fn write_text(&mut self, tape: &Tape, at: usize) {
        let (token, out) = (&tape.tokens[at], &mut self.text.bytes);
        if self.field.as_json {
            return write_value(tape, at, false, out);
        }
        let (text, start) = (tape.text_of(token), out.len());
        if token.kind != Kind::Fraction {
            return out.extend_from_slice(text);
        }
        if !self.field.keeps_exponent && text.iter().any(|byte| matches!(byte, b'e' | b'E')) {
            write_scale_free(text, out);
        } else {
            out.extend_from_slice(text);
        }
        if let Some(point) = out[start..].iter_mut().find(|byte| **byte == b'.') {
            *point = self.field.decimal_separator;
        }
    }
}
