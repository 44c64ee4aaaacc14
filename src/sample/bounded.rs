//! Decoding lists from a recording, where one byte can stand for dozens in memory.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

/// Above any list that collection makes.
const MOST_BYTES: usize = 24 << 20;

pub fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    from.deserialize_seq(List(PhantomData))
}

struct List<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for List<T> {
    type Value = Vec<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list within the limit")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
        // postcard gives the length unless the block is too short to hold that many.
        let length = items.size_hint().filter(|&length| length <= MOST_BYTES / size_of::<T>());
        let mut list = Vec::with_capacity(length.ok_or(A::Error::custom("over the limit"))?);
        while let Some(item) = items.next_element()? {
            list.push(item);
        }
        Ok(list)
    }
}
