//! An audit's verdict and sentences. Each says only what was counted or compared.

use rust_decimal::Decimal;

use super::{
    Weight,
    report::{AuditFields, Comparison},
};
use crate::{check::Verdict, text::count};

impl AuditFields {
    pub(super) fn conclude(&mut self, has_gap: bool, lacks_head: bool) {
        let Some((worst, number)) = self.counts.occurring().last() else {
            self.headline = Verdict::Unreadable.title().into();
            self.reason = "There is no proof here.".into();
            return;
        };
        let errors = self.findings.iter().filter(|finding| finding.weight == Weight::Error).count();
        let ceiling = if lacks_head { Verdict::Incomplete } else { Verdict::Verified };
        self.verdict = if errors > 0 { Verdict::Failed } else { worst.min(ceiling) };
        self.complete &= self.verdict.is_sound();
        let extent = match self.complete {
            true => ", and complete",
            false if has_gap => ", with gaps",
            false => "",
        };
        self.headline = format!("{}{extent}", self.verdict.title());
        let all = count(self.proofs.len(), "proof");
        self.reason = match worst {
            _ if errors > 0 => format!(
                "Taken together, the capsules show {}. Ask the issuer to explain.",
                count(errors, "error")
            ),
            Verdict::Failed => format!("{number} of {all} failed, and the totals leave those out."),
            Verdict::Unreadable => {
                format!("{number} of {} could not be read.", count(self.proofs.len(), "file"))
            }
            Verdict::Incomplete => {
                format!("{number} of {all} could not be checked in full, and the totals leave those out.")
            }
            Verdict::Intact => format!(
                "Nothing failed, but nothing confirms who signed {number} of {all}. Give the issuer's key."
            ),
            Verdict::Verified => format!("{number} of {all} verified."),
        };
        if has_gap {
            self.reason += " Some of the issuer's events are missing between them.";
        }
        self.reason += &self.comparison.describe(errors == 0);
        self.reason += &self.extent(lacks_head);
        if [self.total.allowed_usd, self.total.intact_usd, self.total.confirmed_usd].contains(&Decimal::MAX) {
            self.reason += " Some amounts are too large to add up, so the true totals may be higher.";
        }
    }

    fn extent(&self, lacks_head: bool) -> String {
        let head = match self.head_place {
            Some(place) => format!(
                " It holds the published head as event {place}, so the events here that lead up to it have not been changed since."
            ),
            None if lacks_head => " The published head does not vouch for it.".into(),
            None => String::new(),
        };
        let extent = if self.complete {
            " Nothing of the period is left out of this ledger. You still have only the issuer's word that there is \
             no second ledger and that its clock was right."
        } else if self.verdict.is_sound() && self.statements.iter().any(|it| it.complete) {
            " The statements do not cover all of the set, so it is not shown to be complete."
        } else {
            " Nothing shows that the set is complete."
        };
        format!("{extent}{head}")
    }
}

impl Comparison {
    fn describe(&self, all_agree: bool) -> String {
        let mut text = match (self.compared, self.issuers) {
            (0, _) => " None could be compared with another".into(),
            (compared, 1) => format!(" {compared} were compared with each other"),
            (compared, _) => format!(" {compared} were compared with the others of their issuer"),
        };
        text += if all_agree && self.compared > 0 { ", and none of those contradicts another." } else { "." };
        if self.issuers > 1 {
            text += &format!(
                " Their keys count as {} issuers, whose proofs were not compared with each other's.",
                self.issuers
            );
        }
        let left_out = [
            (self.alone, "with no other from the same issuer"),
            (self.other_formats, "of another format"),
            (self.unchecked, "that failed or could not be checked in full"),
        ];
        let left_out: Vec<String> = left_out
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, why)| format!("{number} {why}"))
            .collect();
        if !left_out.is_empty() {
            text += &format!(" Not compared: {}.", left_out.join("; "));
        }
        text
    }
}
