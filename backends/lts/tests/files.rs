use pahub_base::Budget;
use pahub_lts::{FileError, Format, Lts, WriteOptions, Writer};

use crate::{aut, random_system, read};

const SAMPLE: &str = "des (0, 3, 3)\n(0, \"i\", 1)\n(0, \"G !\"a, b\"\", 2)\n(1, \"a(1)\", 0)\n";

fn written(lts: &Lts, format: Format, streamed: bool) -> Result<Vec<u8>, FileError> {
    let folder = tempfile::tempdir()?;
    let options = WriteOptions::default();
    let path = folder.path().join("out");
    if streamed {
        let mut writer = Writer::create(Some(&path), format, &options)?;
        lts.transitions()
            .collect::<Vec<_>>()
            .chunks(1000)
            .try_for_each(|batch| writer.push(batch, lts.labels()))?;
        writer.finish(lts.state_count() as u32)?;
    } else {
        lts.write(Some(&path), format, &options, &Budget::default())?;
    }
    Ok(std::fs::read(path)?)
}

#[test]
fn files_read_back_as_written() {
    for states in [1, 50, 120_000] {
        let lts = random_system(&mut fastrand::Rng::with_seed(7), states);
        for (format, streamed) in
            [Format::Aut, Format::Plts].into_iter().flat_map(|f| [(f, false), (f, true)])
        {
            let back = read(&written(&lts, format, streamed).unwrap()).unwrap();
            let spelled = |lts: &Lts| {
                lts.transitions()
                    .map(|(s, l, t)| (s, lts.labels()[l as usize].to_string(), t))
                    .collect::<Vec<_>>()
            };
            assert!(back.state_count() == lts.state_count() && spelled(&back) == spelled(&lts), "{format:?}");
        }
    }
}

#[test]
fn layout_and_order_do_not_matter() {
    let loose = "\u{feff}des(0,3,3)  \r\n( 1 ,\"a(1)\",\t0 )\r\n\r\n(0,\"G !\"a, b\"\",2)\r\n(0, i, 1)";
    assert_eq!(written(&aut(loose), Format::Aut, false).unwrap(), SAMPLE.as_bytes());
}

#[test]
fn a_bad_aut_file_is_refused_at_its_line() {
    for (text, message) in [
        ("des (0, 99999999999, 2)\n(0, a, 1)", "line 1: the header disagrees"),
        ("des (0, 1, 4000000000)\n(0, a, 1)", "line 1: the header disagrees"),
        ("des (0, 1, 2)\n\n(0, a, 2)", "line 3: the header disagrees"),
        ("des (0, 1, 2)\n(0, a", "line 2: expected a transition"),
        ("", "line 1: expected the header"),
    ] {
        assert!(read(text.as_bytes()).unwrap_err().to_string().starts_with(message), "{text}");
    }
}

#[test]
fn version_one_of_plts_is_read_and_any_damage_is_refused() {
    let sample = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/version1.plts")).unwrap();
    assert_eq!(read(&sample).unwrap(), aut(SAMPLE));
    for at in 0..sample.len() {
        let mut damaged = sample.clone();
        damaged[at] ^= 1 << (at % 8);
        assert!(read(&damaged).is_err() && read(&sample[..at]).is_err(), "byte {at}");
    }
}

#[test]
fn a_block_is_not_trusted_with_an_allocation() {
    let mut file =
        std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/version1.plts")).unwrap();
    // The highest byte of the first block's number of transitions, and then that block's checksum.
    file[31] = 0x7F;
    let end = 20 + u32::from_le_bytes(*file[16..].first_chunk().unwrap()) as usize;
    let checksum = crc32fast::hash(&file[12..end]);
    file[end..end + 4].copy_from_slice(&checksum.to_le_bytes());
    assert!(read(&file).unwrap_err().to_string().contains("impossible size"));
}

#[test]
fn dot_and_seq_are_written() {
    let dot = String::from_utf8(written(&aut(SAMPLE), Format::Dot, true).unwrap()).unwrap();
    assert!(dot.contains(r#"0 -> 2 [label = "G !\"a, b\""];"#));
    let traces = aut("des (0,3,4)\n(0,a,1)\n(1,i,2)\n(0,b,3)");
    assert_eq!(written(&traces, Format::Seq, true).unwrap(), b"\"a\"\n\"i\"\n[]\n\"b\"\n");
    assert!(written(&aut(SAMPLE), Format::Seq, false).unwrap_err().to_string().contains("cycle"));
}
