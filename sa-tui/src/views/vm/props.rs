//! `props`: what `System.getProperties()` holds.

use sa_core::report;

use crate::views::prelude::*;

pub struct Props;

impl View for Props {
    const NAME: &str = "props";
    const ABOUT: &str = "The system properties";
    const TABS: &[Tab] = &[Tab { group: "VM", title: "Properties", order: 720, command: "props" }];
    type Args = ();
    type Report = report::Properties;

    fn collect(cx: &mut Context, _: &()) -> Result<Reading<Self::Report>> {
        Ok(cx.jvm()?.properties(cx.budget)?)
    }

    fn present(report: &Arc<Self::Report>, _: &(), _: &mut Page) -> Doc {
        let rows = report
            .properties
            .iter()
            .map(|(name, value)| Row::new([name.into(), Cell::text(value).tone(Tone::Literal)]));
        Doc::new().with(Table::new(["name", "value"]).rows(rows))
    }
}
