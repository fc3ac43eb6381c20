//! No payload may panic the reader, or make it write text that is not UTF-8 or JSON that it cannot read. `make fuzz`.
#![no_main]

use std::sync::LazyLock;

use reader::cells::{self, Cell, Elements};
use reader::plan::{Field, Keys, Plan};
use reader::tape::Kind;
use reader::texts::Texts;
use reader::{json_text, spellings};

/// One field of each sort, under keys that are easy to find.
static KEYS: LazyLock<Keys> = LazyLock::new(|| {
    let field = |takes: &[Kind], as_json, elements: Option<Plan>| {
        Plan::Field(Field {
            takes: takes.to_vec(),
            as_json,
            decimal_separator: b',',
            keeps_exponent: false,
            elements: elements.map(Box::new),
        })
    };
    let scalar = || field(&[Kind::String, Kind::Integer, Kind::Fraction, Kind::Boolean], false, None);
    let json = || field(&[Kind::String, Kind::Fraction, Kind::Array, Kind::Object], true, None);
    let array = |elements| field(&[Kind::Array], false, Some(elements));
    let keys = |members: Vec<(&str, Plan)>| Keys::new(members.into_iter().map(|(k, plan)| (k.into(), plan)).collect());
    let inner = || Plan::Object(keys(vec![("s", scalar()), ("j", json()), ("v", array(scalar()))]));
    keys(vec![
        ("s", scalar()),
        ("j", Plan::Shared(vec![json(), inner()])),
        ("o", inner()),
        ("v", array(json())),
        ("a", array(inner())),
    ])
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let payloads: Vec<_> = input.split(|&byte| byte == 0xff).collect(); // several, since buffers are used again
    let mut extra = Texts::with_rows(0);
    let (shapes, cells) = cells::read(&KEYS, payloads.iter().copied(), 64, Some(&mut extra)).finish();
    assert_eq!(shapes.len(), payloads.len());
    cells.into_iter().for_each(|cell| inspect(cell, payloads.len()));
    let canonical = json_text::canonical(&extra.finish().unwrap()).unwrap();
    assert_eq!(json_text::canonical(&canonical).unwrap(), canonical);
    payloads.into_iter().for_each(type_it);
});

fn inspect(cell: Cell, rows: usize) {
    let texts = cell.text.finish().unwrap();
    assert_eq!((texts.iter().len(), cell.lacks.len()), (rows, rows));
    for text in texts.iter().flatten() {
        assert!(str::from_utf8(text).is_ok());
        type_it(text);
    }
    match cell.elements {
        Some((offsets, Elements::Values(item))) => inspect(*item, offsets[rows] as usize),
        Some((offsets, Elements::Objects(cells))) => {
            cells.finish().1.into_iter().for_each(|cell| inspect(cell, offsets[rows] as usize));
        }
        None => {}
    }
}

fn type_it(text: &[u8]) {
    let (digits, scale) = (38, text.len() % 39);
    assert!(spellings::decimal(text, digits, scale).is_none_or(|units| units.abs() < 10_i128.pow(38)));
    assert!(spellings::integer(text).is_none_or(|value| str::from_utf8(text).unwrap().parse() == Ok(value)));
    assert!(spellings::instant(text).is_none_or(|micros| micros.abs() < 253_402_300_800_000_000));
}
