//! Files that are no proof, files past a limit, and seeded damage to real ones.

use capsule_verifier::{
    ExpectedKey, Report, Source, Verdict, Verifier,
    input::for_each_proof,
    internals::{Explanation, Outline, Role, link},
    limits,
};

use crate::support::{self, cases};

fn reports(bytes: &[u8]) -> Vec<Report> {
    let (verifier, mut reports) = (Verifier::default(), vec![]);
    for_each_proof("f", bytes, false, &mut |found| {
        reports.push(found.map_or_else(|it| it, |proof| verifier.verify(proof)))
    });
    reports
}

#[test]
fn an_unreadable_file_is_told_what_it_seems_to_be() {
    let capsule = support::text("capsules/signed/allow.json");
    let as_latin_1: Vec<u8> = support::json("capsules/signed/allow.json")
        .to_string()
        .chars()
        .map(|c| u8::try_from(c).unwrap_or(b'?'))
        .collect();
    let utf16_without_mark: Vec<u8> = capsule.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, words) in [
        (b" \r\n".to_vec(), "empty"),
        (capsule[..900].into(), "cut short"),
        (format!("{}\n", &capsule[..30]).into(), "cut short"),
        (b"<!DOCTYPE html><p>Sign in".to_vec(), "web page"),
        (b"%PDF-1.7".to_vec(), "PDF"),
        (format!("```json\n{capsule}```").into(), "Markdown"),
        (format!("// mine\n{capsule}").into(), "line 1 has a comment"),
        (capsule.replacen('"', "“", 1).into(), "typographic quotes"),
        (as_latin_1, "save it again as UTF-8"),
        (utf16_without_mark, "save it again as UTF-8"),
        (capsule_verifier::issue::STARTER_REQUEST.into(), "request with no capsule"),
        (capsule_verifier::issue::STARTER_POLICY.into(), "a policy, and holds no signature"),
        (capsule.replace("passport_capsule.v2", "passport_capsule.v3").into(), "newer version"),
        (support::text("samples/sample-key.txt").into(), "a key"),
        (format!("> {}", capsule.replace('\n', "\n> ")).into(), "holds a capsule"),
        (capsule.replace("  ", "\u{a0} ").into(), "holds a capsule"),
        (format!("HTTP/1.1 200 OK\r\n\r\n{capsule}").into(), "holds a capsule"),
        (format!(r#"{{"data":{capsule}}}"#).into(), "holds a capsule"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR".to_vec(), "a picture"),
        (b"7z\xbc\xaf\x27\x1c\0\x04".to_vec(), "7z"),
        (b"[1, 2]".to_vec(), "not a proof"),
        (b"PK\x03\x04 cut".to_vec(), "ZIP"),
        (("[".repeat(128) + &"]".repeat(128)).into(), "127 levels"),
        ("{\"a\":".repeat(500_000).into(), "127 levels"),
        (format!("[{}0]", "0,".repeat(limits::JSON_VALUES)).into(), "2200000"),
        (vec![b' '; limits::PROOF_BYTES + 1], "64 MiB"),
    ] {
        let [report] = &reports(&bytes)[..] else { panic!("{words}") };
        assert!(
            report.verdict == Verdict::Unreadable && report.reason.contains(words),
            "{words}: {}",
            report.reason
        );
        assert!(report.format.is_none() && report.checks.is_empty());
    }
    assert!(reports(("[".repeat(127) + &"]".repeat(127)).as_bytes())[0].reason.contains("not a proof"));
}

#[test]
fn one_bad_entry_does_not_stop_the_others() {
    let capsule = support::json("samples/allowed.json").to_string();
    let named = |text: String| {
        reports(text.as_bytes())
            .iter()
            .map(|it| format!("{} {}", it.file, it.verdict.name()))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        named(format!("{{oops\r\n{capsule}\r\n\r\n\u{feff}{capsule}")),
        ["f:1 unreadable", "f:2 intact", "f:4 intact"]
    );
    assert_eq!(
        named(format!(" [{capsule}, 7,\n{capsule} ]\n")),
        ["f[0] intact", "f[1] unreadable", "f[2] intact"]
    );
    for damaged_end in ["", ",", ", {\"sch", "] and more", " {}]"] {
        assert_eq!(
            named(format!("[{capsule}{damaged_end}")),
            ["f[0] intact", "f[1] unreadable"],
            "{damaged_end}"
        );
    }
}

#[test]
fn a_mixed_list_is_split_in_any_order_and_hides_no_broken_chain() {
    let [capsule, receipt] = ["samples/allowed.json", "receipts/scopeblind/single.json"]
        .map(|name| support::json(name).to_string());
    let chain = support::text("receipts/scopeblind/chain-middle-removed.jsonl");
    let worst = |lines: [&str; 2]| {
        reports(lines.join("\n").as_bytes()).iter().map(|report| report.verdict).min().unwrap()
    };
    assert_eq!([worst([&capsule, &receipt]), worst([&receipt, &capsule])], [Verdict::Intact; 2]);
    let log = support::text("receipts/signet/audit-5.jsonl");
    assert_eq!(worst([&log, &capsule]), Verdict::Incomplete);
    assert_eq!([worst([&capsule, &chain]), worst([&chain, &capsule])], [Verdict::Incomplete; 2]);
}

#[test]
fn a_stray_byte_after_utf16_changes_nothing() {
    let text = format!("\u{feff}{}", support::text("samples/allowed.json"));
    let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).chain(*b"\n").collect();
    assert_eq!(reports(&bytes)[0].verdict, Verdict::Intact);
}

#[test]
fn a_file_that_merely_holds_a_key_is_no_key_file() {
    let pem = "-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEAiojj3XQJ8ZX9UtstPLpdcspnCb8dlBIb83SIAbQPb1w=\n-----END PUBLIC KEY-----\n";
    for (before, role) in [
        ("", Role::Keys),
        ("# Acme\r\n\r\n", Role::Keys),
        ("%PDF-1.7\n", Role::NoProof),
        ("PK\x03\x04\n", Role::NoProof),
    ] {
        assert_eq!(Role::of(&Source::from_text("", &[before, pem].concat())), role, "{before}");
    }
}

#[test]
fn a_link_that_inflates_hugely_is_refused() {
    let fragment = link::fragment(&vec![0; limits::PROOF_BYTES + 1]);
    assert!(link::read(&fragment).unwrap().unwrap_err().to_string().contains("64 MiB"));
}

#[test]
fn damage_never_panics_and_never_makes_a_bad_proof_good() {
    let mut rng = fastrand::Rng::with_seed(2026);
    let splices: [&[u8]; 9] =
        [b"", b"\"", b"null", b"[", b"{}", b"\\ud800", b"1e999", b"\xff", "é".as_bytes()];
    for case in cases().iter().filter(|case| !case.bytes.is_empty()) {
        let was_bad = case.report().verdict == Verdict::Failed;
        for _ in 0..25 {
            let (mut bytes, start) = (case.bytes.clone(), rng.usize(..case.bytes.len()));
            let end = (start + rng.usize(..12)).min(bytes.len());
            bytes.splice(start..end, rng.choice(splices).unwrap().iter().copied());
            let text = String::from_utf8_lossy(&bytes);
            let _ = (reports(&bytes), ExpectedKey::parse_all(&text), link::read(&format!("?capsule={text}")));
            let (report, ..): (Report, Outline, Explanation) =
                case.verifier.check(&Source::new("f", &bytes, &text), &[]);
            assert!(!was_bad || report.verdict != Verdict::Verified, "{}: {start}..{end}", case.file);
        }
    }
}

#[test]
fn an_ap2_chain_past_its_limit_is_refused() {
    let chain = crate::support::text("ap2/payment.sdjwt");
    let long = format!("{}~", chain.trim()).repeat(9) + chain.trim();
    let report = crate::support::verify(&crate::support::expecting("", &[]), &long);
    assert_eq!(report.code, Some("file.past_limit"), "{}", report.reason);
}
