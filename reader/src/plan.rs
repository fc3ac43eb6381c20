//! What to read from each payload. Python makes it from the contract.

use crate::tape::{Key, Kind, Tape, key_hash};

/// What is expected under one key, or as the element of an array.
pub enum Plan {
    Object(Keys),
    Field(Field),
    /// Several that read one value. One of them takes all of it, so no key in it is unknown.
    Shared(Vec<Plan>),
}

pub struct Field {
    /// The kinds of JSON value that the field takes.
    pub takes: Vec<Kind>,
    /// The cell holds the value as JSON, and not as its text.
    pub as_json: bool,
    /// Stands for the point in the text of a number.
    pub decimal_separator: u8,
    /// Otherwise an exponent is written out in digits.
    pub keeps_exponent: bool,
    pub elements: Option<Box<Plan>>,
}

/// The known keys of an object, in the contract's order.
pub struct Keys {
    pub members: Vec<(String, Plan)>,
    hashes: Vec<u64>,
    /// The places in `members`, in order of hash.
    by_hash: Vec<usize>,
}

impl Keys {
    pub fn new(members: Vec<(String, Plan)>) -> Self {
        let hashes: Vec<_> = members.iter().map(|(key, _)| key_hash(key.as_bytes())).collect();
        let mut by_hash: Vec<_> = (0..members.len()).collect();
        by_hash.sort_unstable_by_key(|&place| hashes[place]);
        Self { members, hashes, by_hash }
    }

    /// Where the key is in `members`. A right `guess` saves the search.
    #[inline]
    pub fn place_of(&self, tape: &Tape, key: Key, guess: usize) -> Option<usize> {
        let same_hash = |place: &usize| self.hashes.get(*place) == Some(&key.hash);
        let same_text = |place: &usize| key.is_short() || self.members[*place].0.as_bytes() == tape.bytes(key.span);
        if same_hash(&guess) && same_text(&guess) {
            return Some(guess);
        }
        let first = self.by_hash.partition_point(|&place| self.hashes[place] < key.hash);
        self.by_hash[first..].iter().copied().take_while(same_hash).find(same_text)
    }
}
