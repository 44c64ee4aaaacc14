//! Checks every constant, offset, size and bit against what the C compiler makes of the kernel's
//! own header.

use crate::bindings::*;
use std::io::Write;
use std::process::Command;

pub trait Layout {
    /// Each field's name, offset and size.
    const FIELDS: &[(&str, usize, usize)];
}

/// A bit field's name, its getter, and its setter if it has one.
pub type BitField<T> = (&'static str, fn(&T) -> u64, &'static [fn(&mut T, u64)]);

const PRELUDE: &str = "
    #include <stddef.h>
    #include <stdio.h>
    #include <string.h>
    #include <linux/hw_breakpoint.h>
    #include <linux/perf_event.h>
    #define type_ type
    /* The word at `offset`, with only this bit field's bits set. */
    #define MASK(T, field, offset) ({ T s; __u64 word; memset(&s, 0, sizeof s); s.field--; \\
        memcpy(&word, (char *)&s + offset, 8); word; })
    #ifndef PERF_ATTR_SIZE_VER8 /* Linux 6.3 put config3 at the end. */
    #define PERF_ATTR_SIZE_VER8 (sizeof(struct perf_event_attr) + 8)
    #endif
";

/// Asserts that each C expression has the value given.
fn assert_c_agrees(claims: &[(String, u64)]) {
    let folder = tempfile::tempdir().unwrap();
    let compile = |body: &str| {
        std::fs::write(
            folder.path().join("check.c"),
            format!("{PRELUDE} int main(void) {{ {body} }}"),
        )
        .unwrap();
        Command::new("cc").args(["check.c", "-o", "check"]).current_dir(&folder).output()
    };
    if !compile("return !PERF_MEM_SNOOPX_PEER;").is_ok_and(|cc| cc.status.success()) {
        let why = "it needs cc and the headers of Linux 6.1 or later (Debian: gcc, linux-libc-dev)";
        return writeln!(std::io::stderr(), "SKIPPED a comparison with linux/perf_event.h: {why}")
            .unwrap();
    }
    let print = |(expression, _): &(String, u64)| {
        format!("printf(\"%llu\\n\", (unsigned long long)({expression}));\n")
    };
    let cc = compile(&claims.iter().map(print).collect::<String>()).unwrap();
    assert!(cc.status.success(), "{}", String::from_utf8_lossy(&cc.stderr));
    let answers =
        String::from_utf8(Command::new(folder.path().join("check")).output().unwrap().stdout)
            .unwrap();
    assert_eq!(answers.lines().count(), claims.len());
    for ((expression, ours), theirs) in claims.iter().zip(answers.lines()) {
        assert_eq!(ours.to_string(), theirs, "{expression}");
    }
}

/// Claims about the fields of `T` that C also names, where `T` lies at `base` in the C structure.
fn fields<T: Layout>(c_name: &str, base: usize) -> Vec<(String, u64)> {
    let in_c = T::FIELDS.iter().filter(|(name, ..)| !name.starts_with('_') && *name != "config3");
    in_c.flat_map(|&(name, offset, size)| {
        [
            (format!("offsetof(struct {c_name}, {name})"), (base + offset) as u64),
            (format!("sizeof(((struct {c_name} *)0)->{name})"), size as u64),
        ]
    })
    .collect()
}

/// Claims about the bit fields in the word at `offset` of a C type; `word` finds that word in `T`.
fn bits<T: Default>(
    c_type: &str,
    offset: usize,
    fields: &[BitField<T>],
    word: fn(&mut T) -> &mut u64,
) -> Vec<(String, u64)> {
    let holding = |value: u64| {
        let mut structure = T::default();
        *word(&mut structure) = value;
        structure
    };
    let claim = |&(name, get, setters): &BitField<T>| {
        let mask: u64 = (0..64).map(|bit| 1 << bit).filter(|&bit| get(&holding(bit)) != 0).sum();
        assert_eq!(get(&holding(mask)), mask >> mask.trailing_zeros(), "{name}");
        for set in setters {
            let (mut clear, mut full) = (holding(0), holding(u64::MAX));
            set(&mut clear, u64::MAX);
            set(&mut full, 0);
            assert_eq!((*word(&mut clear), *word(&mut full)), (mask, !mask), "set_{name}");
        }
        (format!("MASK({c_type}, {name}, {offset})"), mask)
    };
    fields.iter().map(claim).collect()
}

#[test]
fn constants_and_ioctls_match() {
    let constants =
        crate::constants::CONSTANTS.iter().map(|&(name, value)| (name.to_owned(), value));
    let ioctls = crate::ioctls::REQUESTS
        .iter()
        .map(|&(name, value)| (format!("PERF_EVENT_IOC_{name}"), value.into()));
    assert_c_agrees(&constants.chain(ioctls).collect::<Vec<_>>());
}

#[test]
fn layouts_match() {
    use std::mem::offset_of;
    let (attr, page) = ("perf_event_attr", "perf_event_mmap_page");
    let size = |c_type: &str, size: usize| vec![(format!("sizeof({c_type})"), size as u64)];
    let claims = [
        fields::<perf_event_attr>(attr, 0),
        fields::<SamplePeriod>(attr, offset_of!(perf_event_attr, __bindgen_anon_1)),
        fields::<WakeupEvents>(attr, offset_of!(perf_event_attr, __bindgen_anon_2)),
        fields::<Config1>(attr, offset_of!(perf_event_attr, __bindgen_anon_3)),
        fields::<Config2>(attr, offset_of!(perf_event_attr, __bindgen_anon_4)),
        fields::<EventView>(attr, 0),
        fields::<BreakpointView>(attr, 0),
        fields::<KprobeView>(attr, 0),
        fields::<UprobeView>(attr, 0),
        vec![("PERF_ATTR_SIZE_VER7".into(), offset_of!(perf_event_attr, config3) as u64)],
        fields::<perf_event_mmap_page>(page, 0),
        fields::<Capabilities>(page, offset_of!(perf_event_mmap_page, __bindgen_anon_1)),
        fields::<perf_event_header>("perf_event_header", 0),
        fields::<perf_branch_entry>("perf_branch_entry", 0),
        size("struct perf_event_mmap_page", size_of::<perf_event_mmap_page>()),
        size("struct perf_event_header", size_of::<perf_event_header>()),
        size("struct perf_branch_entry", size_of::<perf_branch_entry>()),
        size("union perf_mem_data_src", size_of::<perf_mem_data_src>()),
    ];
    assert_c_agrees(&claims.concat());
}

#[test]
fn bit_fields_match() {
    use std::mem::offset_of;
    type PageBits = perf_event_mmap_page__bindgen_ty_1__bindgen_ty_1;
    let in_attr = offset_of!(perf_event_attr, _bitfield_1);
    let in_page = offset_of!(perf_event_mmap_page, __bindgen_anon_1);
    let in_branch = offset_of!(perf_branch_entry, _bitfield_1);
    let claims = [
        bits("struct perf_event_attr", in_attr, perf_event_attr::BITS, |it| &mut it._bitfield_1.0),
        bits("struct perf_event_mmap_page", in_page, PageBits::BITS, |it| &mut it._bitfield_1.0),
        bits("struct perf_branch_entry", in_branch, perf_branch_entry::BITS, |it| {
            &mut it._bitfield_1.0
        }),
        bits("union perf_mem_data_src", 0, perf_mem_data_src__bindgen_ty_1::BITS, |it| {
            &mut it._bitfield_1.0
        }),
    ];
    assert_c_agrees(&claims.concat());
}
