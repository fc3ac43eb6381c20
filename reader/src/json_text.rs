//! Compact JSON from a tape, without losing a digit. Its definition is `strict_json.dumps`.

use arrow_array::{Array, BinaryArray};
use arrow_schema::ArrowError;

use crate::plan::{Field, Keys, Plan};
use crate::tape::{Kind, Span, Tape};
use crate::texts::Texts;

/// The `canonical` form sorts keys and frees numbers of their scale.
pub fn write_value(tape: &Tape, at: usize, canonical: bool, out: &mut Vec<u8>) {
    let token = &tape.tokens[at];
    let member = |child: usize, out: &mut Vec<u8>| {
        write_key(tape, child, out);
        write_value(tape, child, canonical, out);
    };
    match token.kind {
        Kind::String => write_string(tape, token.span, out),
        Kind::Integer | Kind::Fraction if canonical => write_scale_free(tape.text_of(token), out),
        Kind::Array => write_list(b"[]", tape.children(at), out, |child, out| write_value(tape, child, canonical, out)),
        Kind::Object if canonical => {
            let mut members: Vec<_> = tape.children(at).collect();
            members.sort_unstable_by_key(|&child| tape.bytes(tape.tokens[child].key.span));
            write_list(b"{}", members.into_iter(), out, member);
        }
        Kind::Object => write_list(b"{}", tape.children(at), out, member),
        _ => out.extend_from_slice(tape.text_of(token)),
    }
}

/// Each JSON text in its canonical form.
pub fn canonical(texts: &BinaryArray) -> Result<BinaryArray, ArrowError> {
    let (mut tape, mut column) = (Tape::default(), Texts::with_rows(texts.len()));
    for text in texts {
        if let Some(text) = text {
            tape.parse(text, usize::MAX).map_err(|fault| ArrowError::JsonError(format!("{fault:?}")))?;
            write_value(&tape, 0, true, &mut column.bytes);
        }
        column.end(text.is_some());
    }
    column.finish()
}

/// Writes an object of the members that no field reads, in their places, and says whether there were any.
///
/// An array keeps one object for each element. Its definition is `json_cells.unknown_part`.
pub fn write_unknown(keys: &Keys, tape: &Tape, at: usize, out: &mut Vec<u8>) -> bool {
    let mut any = false;
    out.push(b'{');
    for child in tape.children(at).filter(|_| tape.tokens[at].kind == Kind::Object) {
        let plan = keys.place_of(tape, tape.tokens[child].key, 0).map(|place| &keys.members[place].1);
        if let Some(Plan::Field(Field { elements: None, .. }) | Plan::Shared(_)) = plan {
            continue;
        }
        let before = out.len();
        out.extend(any.then_some(b','));
        write_key(tape, child, out);
        let mut found = plan.is_none();
        match plan {
            None => write_value(tape, child, false, out),
            Some(Plan::Object(inner)) => found = write_unknown(inner, tape, child, out),
            Some(Plan::Shared(_)) => {}
            Some(Plan::Field(array)) => {
                if let (Some(Plan::Object(inner)), Kind::Array) = (array.elements.as_deref(), tape.tokens[child].kind) {
                    write_list(b"[]", tape.children(child), out, |at, out| {
                        found |= write_unknown(inner, tape, at, out)
                    });
                }
            }
        }
        if !found {
            out.truncate(before);
        }
        any |= found;
    }
    out.push(b'}');
    any
}

/// One spelling for each value of a JSON number. Its definition is `strict_json.scale_free`.
pub fn write_scale_free(number: &[u8], out: &mut Vec<u8>) {
    let (mantissa, exponent) = split_at_any(number, b"eE");
    let (whole, fraction) = split_at_any(mantissa, b".");
    let exponent_digits = exponent.iter().skip_while(|byte| matches!(byte, b'+' | b'-' | b'0'));
    if exponent_digits.clone().count() > 18 {
        return out.extend_from_slice(number);
    }
    let mut digits: Vec<u8> = whole.iter().chain(fraction).copied().skip_while(|byte| b"-0".contains(byte)).collect();
    let Some(last) = digits.iter().rposition(|&digit| digit != b'0') else {
        return out.push(b'0');
    };
    let magnitude = exponent_digits.fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
    let zeros = (digits.len() - last - 1) as i64;
    let power = if exponent.starts_with(b"-") { -magnitude } else { magnitude } - fraction.len() as i64 + zeros;
    digits.truncate(last + 1);
    out.extend(number.starts_with(b"-").then_some(b'-'));
    match power {
        -400..0 => write_with_point(&digits, -power as usize, out),
        0..=400 => out.extend(digits.into_iter().chain(std::iter::repeat_n(b'0', power as usize))),
        _ => out.extend(digits.into_iter().chain(format!("e{power}").bytes())),
    }
}

/// The digits, with a point before the last `decimals` of them.
pub fn write_with_point(digits: &[u8], decimals: usize, out: &mut Vec<u8>) {
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(decimals));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    out.push(b'.');
    out.resize(out.len() + decimals - fraction.len(), b'0');
    out.extend_from_slice(fraction);
}

fn split_at_any<'a>(text: &'a [u8], marks: &[u8]) -> (&'a [u8], &'a [u8]) {
    text.iter().position(|byte| marks.contains(byte)).map_or((text, &[]), |at| (&text[..at], &text[at + 1..]))
}

fn write_list(
    brackets: &[u8; 2],
    children: impl Iterator<Item = usize>,
    out: &mut Vec<u8>,
    mut write: impl FnMut(usize, &mut Vec<u8>),
) {
    out.push(brackets[0]);
    for (index, child) in children.enumerate() {
        out.extend((index > 0).then_some(b','));
        write(child, out);
    }
    out.push(brackets[1]);
}

fn write_key(tape: &Tape, member: usize, out: &mut Vec<u8>) {
    write_string(tape, tape.tokens[member].key.span, out);
    out.push(b':');
}

fn write_string(tape: &Tape, span: Span, out: &mut Vec<u8>) {
    out.push(b'"');
    if tape.had_escapes(span) {
        for &byte in tape.bytes(span) {
            match byte {
                b'"' | b'\\' => out.extend([b'\\', byte]),
                b'\n' => out.extend(b"\\n"),
                b'\r' => out.extend(b"\\r"),
                b'\t' => out.extend(b"\\t"),
                0x08 => out.extend(b"\\b"),
                0x0c => out.extend(b"\\f"),
                ..0x20 => out.extend(format!("\\u{byte:04x}").bytes()),
                _ => out.push(byte),
            }
        }
    } else {
        out.extend_from_slice(tape.bytes(span));
    }
    out.push(b'"');
}
