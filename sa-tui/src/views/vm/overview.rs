//! `overview`: the first screen, made of the readings that never stop the JVM.

use sa_core::report;
use schemars::JsonSchema;
use serde::Serialize;

use crate::views::prelude::*;

pub struct Overview;

/// The state of a JVM in a few figures.
#[derive(Serialize, JsonSchema)]
pub struct Summary {
    #[serde(flatten)]
    info: report::Info,
}

impl View for Overview {
    const NAME: &str = "overview";
    const ABOUT: &str = "Heap, code cache, threads and compile queues on one screen";
    const TABS: &[Tab] = &[Tab { group: "Overview", title: "Overview", order: 0, command: "overview" }];
    type Args = ();
    type Report = Summary;

    fn collect(cx: &mut Context, _: &()) -> Result<Reading<Summary>> {
        Ok(cx.jvm()?.info(cx.budget)?.map(|info| Summary { info }))
    }

    fn present(summary: &Arc<Summary>, _: &(), page: &mut Page) -> Doc {
        super::info::Info::present(&Arc::new(summary.info.clone()), &(), page)
    }

    fn refresh(_: &()) -> Option<Duration> {
        EVERY_SECOND
    }
}
