//! Results as one self-contained page.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::baseline::{Baseline, Change};
use super::evidence::Evidence;
use super::{CaseReport, Status, count, summary};

/// The page: what got worse first, then the other failures, then what passes.
pub fn page(cases: &[CaseReport], baseline: Option<&Baseline>) -> String {
    let changes = |case| Vec::from_iter(baseline.into_iter().flat_map(|baseline| baseline.changes(case)));
    let mut rows: Vec<_> = cases.iter().map(|case| (case, changes(case))).collect();
    rows.sort_by_key(|(case, changes)| {
        (!changes.iter().any(|change| change.is_worse()), case.status, changes.is_empty())
    });
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "gcn2vk: " (summary(cases)) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "gcn2vk: " (summary(cases)) }
                form {
                    input #text type="search" aria-label="Filter" placeholder="Filter by name or message";
                    @for status in [Status::Fail, Status::Error, Status::Pass] {
                        label { input type="checkbox" name=(status) checked; " " (status) " (" (count(cases, status)) ")" }
                    }
                    output name="shown" {}
                }
                @for (case, changes) in &rows { (article(case, changes)) }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.into_string()
}

fn article(case: &CaseReport, changes: &[Change]) -> Markup {
    html! {
        article data-status=(case.status) {
            h2 { span.status { (case.status) } (case.case) }
            @for change in changes { p.change { (change) } }
            @if !case.message.is_empty() { pre { (case.message) } }
            @for item in &case.evidence { (evidence(item)) }
        }
    }
}

fn evidence(evidence: &Evidence) -> Markup {
    html! {
        h3 { (evidence.place) }
        @if let Some(pictures) = &evidence.pictures {
            div.pictures {
                @for (name, png) in ["expected", "actual", "difference"].into_iter().zip(pictures) {
                    figure { figcaption { (name) } img alt=(name) src={ "data:image/png;base64," (png) }; }
                }
            }
        }
        table {
            tr { th { "byte" } th { "expected" } th { "actual" } }
            @for value in &evidence.values {
                tr { td { (format!("{:#x}", value.offset)) } td { (value.expected) } td { (value.actual) } }
            }
        }
    }
}
