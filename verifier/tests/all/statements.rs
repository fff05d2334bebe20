//! No change to a statement or to its capsules leaves a set complete.

use capsule_verifier::{
    Execution, ExecutionState, Period, Source, Time, Verifier,
    audit::{Audit, AuditReport, Finding, Weight},
    internals::{Draft, LedgerEvent},
    issue::{Head, Issuer},
};
use serde_json::{Value, json};

use crate::support::{
    desk::{Desk, policy, request},
    expecting, pointers,
    signing::{SEGMENT, resign, sign_event},
    with,
};

/// Four payments over the end of a month, each recorded as submitted a day later.
struct Books {
    desk: Desk,
    /// Each payment's first and last version.
    capsules: Vec<[String; 2]>,
    closing: LedgerEvent,
}

fn time(text: &str) -> Time {
    Time::parse(&format!("2026-{text}T00:00:00Z")).unwrap()
}

fn november() -> Period {
    Period { from: time("11-01"), to: time("12-01") }
}

impl Books {
    fn new() -> Self {
        let mut desk = Desk::new(policy(&[]));
        let issuer = desk.issuer();
        let mut capsules = vec![];
        for day in ["10-31", "11-10", "11-20", "11-30"] {
            desk.clock = time(day).plus_seconds(3600);
            let first = desk.capsule(&request(&[]));
            desk.clock = desk.clock.plus_seconds(86_400);
            let mut writer = issuer.writer(desk.moment(), desk.head.clone()).unwrap();
            let sent = Execution {
                state: ExecutionState::Submitted,
                executor: "none".into(),
                ..Execution::default()
            };
            let (last, _) = writer.record(&first, &sent).unwrap();
            desk.head = Head::after("ledger", &writer.into_events()[0].json).unwrap();
            capsules.push([first, last]);
        }
        let closing = issuer.key().inspect(&capsules[3][1]).unwrap().events.pop().unwrap();
        Self { desk, capsules, closing }
    }

    /// What an issuer can sign that lists only these, with the other payments' events in their place or without.
    fn statement(&self, listed: &[&String], shows_rest: bool) -> String {
        let key = self.desk.issuer().key();
        let mut draft = Draft::new("ledger", november(), false, self.desk.clock);
        draft.between(Some(&key.inspect(&self.capsules[0][0]).unwrap().events[1]), &self.closing);
        listed.iter().for_each(|text| draft.add_capsule(&key.inspect(text).unwrap()));
        for [_, last] in self.capsules.iter().filter(|[_, last]| shows_rest && !listed.contains(&last)) {
            key.inspect(last).unwrap().events.iter().for_each(|event| draft.add_event(event, key).unwrap());
        }
        draft.sign(&self.desk.issuer()).unwrap()
    }

    fn payee_list(&self, payee: &str, period: Period, listed: &[&String], signer: &Issuer) -> String {
        let mut draft = Draft::new("ledger", period, false, self.desk.clock);
        listed.iter().for_each(|text| draft.add_capsule(&self.desk.issuer().key().inspect(text).unwrap()));
        draft.for_payee(payee.parse().unwrap());
        draft.sign(signer).unwrap()
    }

    fn payee(&self) -> String {
        self.desk.issuer().key().inspect(self.latest()[0]).unwrap().request.payee()
    }

    fn latest(&self) -> Vec<&String> {
        self.capsules.iter().map(|[_, last]| last).collect()
    }

    fn audit(&self, statement: &str, capsules: &[&String]) -> AuditReport {
        let verifier: Verifier = expecting(&self.desk.issuer().key().to_string(), &[]);
        let mut audit = Audit::default();
        for text in capsules.iter().map(|text| text.as_str()).chain([statement]) {
            audit.add(verifier.examine(&Source::from_text("proof", text).among_several(true)));
        }
        audit.finish()
    }
}

#[test]
fn an_honest_month_is_complete_and_counts_only_its_own_allows() {
    let books = Books::new();
    let report = books.audit(&books.statement(&books.latest(), false), &books.latest());
    assert!(report.complete && report.findings.is_empty(), "{}", report.to_json());
    assert_eq!((report.total.allows, &*report.statements[0].period_name), (3, "November 2026"));
    let with_earlier_copy = [books.latest(), vec![&books.capsules[0][0]]].concat();
    assert!(books.audit(&books.statement(&books.latest(), false), &with_earlier_copy).complete);
}

#[test]
fn removing_swapping_or_cutting_back_any_capsule_is_never_complete() {
    let books = Books::new();
    let honest = books.statement(&books.latest(), false);
    let mut twin = books.desk.clone();
    twin.clock = time("12-02");
    let other = twin.capsule(&request(&[]));
    for (index, [earlier, _]) in books.capsules.iter().enumerate() {
        for replacement in [None, Some(earlier), Some(&other), Some(&books.capsules[(index + 1) % 4][1])] {
            let mut set = books.latest();
            set.splice(index..=index, replacement);
            let report = books.audit(&honest, &set);
            assert!(!report.complete && report.findings.iter().any(|it| it.code == "set.missing"), "{index}");
            // The last payment's later event is in December, so its earlier version tells November truly.
            let is_true = index == 3 && replacement == Some(earlier);
            for shows_rest in [false, true] {
                let by_issuer = books.audit(&books.statement(&set, shows_rest), &set);
                assert_eq!(by_issuer.complete, is_true && shows_rest, "{index}: {}", by_issuer.to_json());
            }
        }
    }
}

#[test]
fn editing_any_value_of_a_statement_is_never_complete() {
    let books = Books::new();
    let mut set = books.latest();
    set[3] = &books.capsules[3][0];
    let honest: Value = serde_json::from_str(&books.statement(&set, true)).unwrap();
    assert!(books.audit(&honest.to_string(), &set).complete);
    for pointer in pointers(&honest) {
        let edited = match honest.pointer(&pointer).unwrap() {
            Value::String(text) => {
                json!(format!("{}{}", if text.starts_with('1') { '2' } else { '1' }, &text[1..]))
            }
            Value::Number(number) => json!(number.as_u64().unwrap() + 1),
            Value::Bool(flag) => json!(!flag),
            _ => json!("other"),
        };
        for value in [Some(edited), None] {
            assert!(!books.audit(&with(&honest, &pointer, value).to_string(), &set).complete, "{pointer}");
        }
    }
}

#[test]
fn a_payee_list_holds_only_that_payees_payments() {
    let books = Books::new();
    for (payee, is_true) in [(books.payee(), true), (format!("0x{}", "22".repeat(20)), false)] {
        let list = books.payee_list(&payee, november(), &books.latest(), &books.desk.issuer());
        let report = books.audit(&list, &books.latest());
        assert_eq!(report.findings.iter().all(|it| it.code != "set.wrong_totals"), is_true);
    }
}

#[test]
fn a_strangers_list_changes_no_total_and_hides_no_gap() {
    let books = Books::new();
    let set = [books.latest()[0], books.latest()[2]];
    let january = Period { from: time("01-01"), to: time("02-01") };
    let list = books.payee_list(&books.payee(), january, &set, &Issuer::from_seed(&[99; 32]));
    let mut audit = Audit::default();
    for text in [set[0], set[1], &list] {
        audit.add(Verifier::default().examine(&Source::from_text("proof", text).among_several(true)));
    }
    let report = audit.finish();
    assert_eq!(report.proofs.iter().filter(|row| row.decision.is_some() && row.counted).count(), 2);
    assert!(report.findings.iter().any(|it| it.code == "set.gap"), "{}", report.to_json());
}

#[test]
fn a_payee_list_that_the_set_disproves_is_an_error() {
    let books = Books::new();
    let list = books.payee_list(&books.payee(), november(), &books.latest()[..3], &books.desk.issuer());
    for (present, is_disproved) in [(3, false), (4, true)] {
        let report = books.audit(&list, &books.latest()[..present]);
        assert_eq!(report.findings.iter().any(|it| it.code == "set.missing"), is_disproved);
    }
    let decision = format!("{SEGMENT}/audit_chain_segment/1/event/metadata/decision");
    let vague =
        resign(&with(&serde_json::from_str(&books.capsules[3][0]).unwrap(), &decision, None)).to_string();
    let report = books.audit(&list, &[&books.latest()[..3], &[&vague]].concat());
    assert!(report.findings.iter().any(|it| it.code == "set.missing"));
    // The first was decided in October, and sent in November.
    let mut cut_back = books.latest();
    cut_back[1] = &books.capsules[1][0];
    for listed in [&books.latest()[1..], &cut_back] {
        let list = books.payee_list(&books.payee(), november(), listed, &books.desk.issuer());
        assert!(books.audit(&list, &books.latest()).findings.iter().any(|it| it.code == "set.missing"));
    }
}

#[test]
fn a_capsule_from_outside_its_period_is_not_proved_by_being_listed() {
    let books = Books::new();
    let mut desk = books.desk.clone();
    desk.clock = time("12-05");
    let [_, later] = [(); 2].map(|()| desk.capsule(&request(&[])));
    let set = [books.latest(), vec![&later]].concat();
    let report = books.audit(&books.statement(&set, false), &set);
    assert!(
        !report.complete && report.findings.iter().any(|it| it.code == "set.gap"),
        "{}",
        report.to_json()
    );
}

#[test]
fn a_payment_that_is_hidden_in_another_capsules_chain_is_missing() {
    let mut desk = Desk::new(policy(&[]));
    desk.clock = time("11-10");
    let [hidden, mut host] =
        [(); 2].map(|()| serde_json::from_str::<Value>(&desk.capsule(&request(&[]))).unwrap());
    let chain = format!("{SEGMENT}/audit_chain_segment");
    let mut events = hidden.pointer(&chain).unwrap().as_array().unwrap().clone();
    events.extend(host.pointer(&chain).unwrap().as_array().unwrap().clone());
    *host.pointer_mut(&chain).unwrap() = json!(events);
    // The request's event changes with its new place in the chain, and the decision must name its new hash.
    let mut host = resign(&host);
    let renewed = host.pointer(&format!("{chain}/2/event_hash")).unwrap().clone();
    *host.pointer_mut(&format!("{chain}/3/event/metadata/ledger_prev")).unwrap() = renewed;
    let host = resign(&host).to_string();

    let issuer = desk.issuer();
    let booked = issuer.key().inspect(&host).unwrap();
    desk.clock = time("12-01");
    let head = Head::after("ledger", &booked.events[3].json).unwrap();
    let mut writer = issuer.writer(desk.moment(), head).unwrap();
    writer.close_period();
    let closing = writer.into_events().remove(0);
    let mut draft = Draft::new("ledger", november(), false, desk.clock);
    draft.between(None, &closing);
    draft.add_capsule(&booked);
    draft.add_event(&closing, issuer.key()).unwrap();
    let statement = draft.sign(&issuer).unwrap();
    let report = Books { desk, capsules: vec![], closing }.audit(&statement, &[&host]);
    let codes: Vec<&str> = report.findings.iter().map(|it| it.code).collect();
    assert_eq!((report.complete, codes), (false, vec!["set.missing"]), "{}", report.to_json());
}

#[test]
fn an_event_without_a_place_does_not_slip_into_a_closed_period() {
    let books = Books::new();
    let issuer = books.desk.issuer();
    let moment = Desk { clock: time("11-25"), ..books.desk.clone() }.moment();
    let mut writer = issuer.writer(moment, Head::new("ledger")).unwrap();
    let failed = Execution { state: ExecutionState::Failed, executor: "none".into(), ..Execution::default() };
    let later = serde_json::from_str(&writer.record(books.latest()[1], &failed).unwrap().0).unwrap();
    let without = |capsule: Value, member| {
        with(&capsule, &format!("{SEGMENT}/audit_chain_segment/3/event/metadata/{member}"), None)
    };
    let unplaced = resign(&["ledger_index", "ledger_prev"].into_iter().fold(later, without)).to_string();
    let report =
        books.audit(&books.statement(&books.latest(), false), &[books.latest(), vec![&unplaced]].concat());
    assert!(report.findings.iter().any(|it| it.code == "set.closed_period"), "{}", report.to_json());
}

#[test]
fn a_later_version_with_another_receipt_hash_is_a_fork() {
    let books = Books::new();
    let later = serde_json::from_str(books.latest()[1]).unwrap();
    let renamed =
        resign(&with(&later, "/decision/receipt/signature/key_id", Some(json!("other")))).to_string();
    let mut capsules = books.latest();
    capsules[1] = &books.capsules[1][0];
    let statement = books.statement(&capsules, true);
    let report = books.audit(&statement, &[capsules, vec![&renamed]].concat());
    let is_told_twice = |it: &&Finding| it.detail.starts_with("One payment has two versions");
    assert_eq!(report.findings.iter().find(is_told_twice).map(|it| it.code), Some("set.fork"));
}

#[test]
fn an_event_after_the_confirmation_does_not_take_it_out_of_the_listed_version() {
    let mut books = Books::new();
    let confirmed = resign(&crate::support::json("samples-v2/settled.json"));
    let chain = format!("{SEGMENT}/audit_chain_segment");
    let mut longer = confirmed.clone();
    let events = longer.pointer_mut(&chain).unwrap().as_array_mut().unwrap();
    let mut remark = events.last().unwrap().clone();
    remark["event"]["id"] = json!("evt-remark");
    remark["event"]["ts"] = json!("2027-02-01T00:00:00Z");
    remark["event"]["metadata"] = json!({ "capsule_seal": "" });
    events.push(remark);

    let booked = books.desk.issuer().key().inspect(&confirmed.to_string()).unwrap();
    assert_eq!(booked.execution.as_ref().unwrap().state, ExecutionState::Confirmed);
    let period = Period { from: booked.time.plus_seconds(-3600), to: booked.time.plus_seconds(3600) };
    books.desk.clock = period.to;
    let list =
        books.payee_list(&booked.request.payee(), period, &[&confirmed.to_string()], &books.desk.issuer());
    let report = books.audit(&list, &[&resign(&longer).to_string()]);
    assert_eq!(report.verdict.name(), "verified", "{}", report.to_json());
}

/// A month of one payment. Its statement lists `capsule`, and holds the `other` events and the closing one.
fn codes_for_month(
    mut desk: Desk,
    capsule: &str,
    other: &[LedgerEvent],
    change_closing: fn(&mut Value),
) -> Vec<&'static str> {
    let issuer = desk.issuer();
    let booked = issuer.key().inspect(capsule).unwrap();
    let last = other.last().or(booked.events.last()).unwrap();
    desk.clock = time("12-01");
    let mut writer = issuer.writer(desk.moment(), Head::after("ledger", &last.json).unwrap()).unwrap();
    writer.close_period();
    let mut signed: Value = serde_json::from_str(&writer.into_events()[0].json).unwrap();
    change_closing(&mut signed["event"]);
    sign_event(&mut signed);
    let mut closing = LedgerEvent::parse(&signed.to_string()).unwrap();
    closing.index = last.index + 1;

    let mut draft = Draft::new("ledger", november(), false, desk.clock);
    draft.between(None, &closing);
    draft.add_capsule(&booked);
    draft.add_pending(&booked.id, &booked.request);
    other.iter().chain([&closing]).for_each(|event| draft.add_event(event, issuer.key()).unwrap());
    let statement = draft.sign(&issuer).unwrap();
    let report = Books { desk, capsules: vec![], closing }.audit(&statement, &[&capsule.into()]);
    report.findings.iter().filter(|it| it.weight == Weight::Error).map(|it| it.code).collect()
}

#[test]
fn only_events_with_a_ledger_place_fill_a_statement_and_an_execution_is_no_waiting_request() {
    let mut desk = Desk::new(policy(&[]));
    desk.clock = time("11-10");
    let capsule = desk.capsule(&request(&[]));
    assert!(codes_for_month(desk.clone(), &capsule, &[], |_| {}).is_empty());
    let unplace = |event: &mut Value| {
        event["seq"] = event["metadata"].as_object_mut().unwrap().remove("ledger_index").unwrap();
    };
    assert_eq!(codes_for_month(desk.clone(), &capsule, &[], unplace), ["set.missing"]);

    let issuer = desk.issuer();
    let mut writer = issuer.writer(desk.moment(), desk.head.clone()).unwrap();
    let sent =
        Execution { state: ExecutionState::Submitted, executor: "none".into(), ..Execution::default() };
    writer.record(&capsule, &sent).unwrap();
    let mut signed: Value = serde_json::from_str(&writer.into_events()[0].json).unwrap();
    signed["event"]["type"] = json!("request_received");
    sign_event(&mut signed);
    let renamed = LedgerEvent::parse(&signed.to_string()).unwrap();
    assert_eq!(codes_for_month(desk, &capsule, &[renamed], |_| {}), ["set.missing"]);
}

/// The statement of a period without payments, between two new events that follow `head` and are dated at its ends.
fn empty_statement(desk: &Desk, head: Head, period: Period, also: &[LedgerEvent]) -> String {
    let issuer = desk.issuer();
    let mark = |mut head: Head, clock| {
        head.time = Time::default();
        let mut writer = issuer.writer(Desk { clock, ..desk.clone() }.moment(), head).unwrap();
        writer.close_period();
        writer.into_events().remove(0)
    };
    let before = mark(head, period.from.plus_seconds(-1));
    let after = mark(Head::after("ledger", &before.json).unwrap(), period.to);
    let mut draft = Draft::new("ledger", period, false, period.to);
    draft.between(Some(&before), &after);
    also.iter().chain([&before, &after]).for_each(|event| draft.add_event(event, issuer.key()).unwrap());
    draft.sign(&issuer).unwrap()
}

#[test]
fn statements_whose_periods_touch_must_share_events_too() {
    let books = Books::new();
    let mut far = Head::after("ledger", &books.closing.json).unwrap();
    far.index += 40;
    let december = empty_statement(&books.desk, far, Period { from: time("12-01"), to: time("12-02") }, &[]);
    let report =
        books.audit(&books.statement(&books.latest(), false), &[books.latest(), vec![&december]].concat());
    assert!(
        report.findings.iter().any(|it| it.detail.contains("the ledger's events between"))
            && !report.complete
    );
}

#[test]
fn a_head_does_not_vouch_for_a_period_that_was_signed_just_after_it() {
    let books = Books::new();
    let head = &books.closing;
    let period = Period { from: head.time.plus_seconds(-60), to: head.time };
    let after_head = Head::after("ledger", &head.json).unwrap();
    let statement = empty_statement(&books.desk, after_head, period, std::slice::from_ref(head));
    let verifier = expecting(&books.desk.issuer().key().to_string(), &[]);
    let audit = Audit::of([verifier.examine(&Source::from_text("proof", &statement))], vec![]);
    let report = audit.against_head(head.hash.parse().ok()).finish();
    assert!(report.findings.iter().any(|it| it.detail.contains("signed after it")), "{}", report.to_json());
}
