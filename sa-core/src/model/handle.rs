//! Handles: addresses that can be checked. A collection moves objects, and another may then lie where one was, even of
//! the same class. So `Class@0x7f…/gc12` also says how far the JVM's collections had come when the object was there.

use super::ObjectReader;
use crate::Addr;

/// A time in which no object changes its address.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    /// As in `gc12`.
    label: String,
    is_running: bool,
}

impl Moment {
    /// `label` must change whenever an object may have moved. Handles are given out only while the JVM `is_running`.
    pub fn new(label: String, is_running: bool) -> Self {
        Self { label, is_running }
    }

    /// Where nothing moves, the address is enough.
    pub fn handle(&self, class: &str, address: Addr) -> Option<String> {
        self.is_running.then(|| format!("{class}@{address}/{}", self.label))
    }
}

/// An address as it was typed: `0x7f…`, perhaps after `Class@` and before `/gc12`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handle<'t> {
    /// The class or type that it is expected to have.
    pub class: Option<&'t str>,
    pub address: Addr,
    moment: Option<&'t str>,
}

impl<'t> Handle<'t> {
    pub fn parse(text: &'t str) -> Option<Self> {
        let (class, rest) =
            text.trim().rsplit_once('@').map_or((None, text.trim()), |(class, rest)| (Some(class), rest));
        let (address, moment) = rest.split_once('/').map_or((rest, None), |(address, moment)| (address, Some(moment)));
        let is_moment = |moment: &str| {
            let count = moment.get(..2).filter(|start| start.eq_ignore_ascii_case("gc")).and(moment.get(2..));
            count.is_some_and(|it| !it.is_empty() && it.chars().all(|c| c.is_ascii_hexdigit() || c == '-'))
        };
        // Without its prefix, `Face` would be a number.
        let is_number = address.starts_with(|first: char| first.is_ascii_digit());
        Some(Self {
            class,
            address: address.parse().ok().filter(|_| is_number && moment.is_none_or(is_moment))?,
            moment,
        })
    }

    pub fn is_older_than(&self, now: &Moment) -> bool {
        self.moment.is_some_and(|then| !then.eq_ignore_ascii_case(&now.label))
    }

    /// Warns if the object that lay there at `now` need not be the one that was meant.
    pub fn warn_if_stale(&self, reader: &dyn ObjectReader, now: &Moment) {
        if self.is_older_than(now) {
            let address = self.address;
            reader.account().warn(
                "handle",
                format_args!("a collection has run since {address} was listed, so this may be another object"),
            );
        }
    }

    pub fn advise_if_bare(&self, reader: &dyn ObjectReader, now: &Moment) {
        if now.is_running && self.class.is_none() && self.moment.is_none() {
            reader.budget().announce(format!(
                "{} is a bare address, where a collection may have put another object; \
                 `objects` prints a form that is checked, CLASS@ADDRESS/gcN",
                self.address
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_an_address_is_one() {
        assert_eq!(Handle::parse(" 0x10 "), Some(Handle { class: None, address: Addr(16), moment: None }));
        assert_eq!(Handle::parse("0X10/GC3").map(|it| it.moment), Some(Some("GC3")));
        for text in ["Face", "a/B", "Shop$$Lambda/0x10", "0x10/", "0x10/gc", "0x10/4", "0x10/gc3.next"] {
            assert_eq!(Handle::parse(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_handle_reads_back_and_is_fresh_only_at_its_moment(class in r"[a-c$@/.\[;]{1,8}", address: u64, count: u32) {
            let at = |count: u64| Moment { label: format!("gc{count}"), is_running: true };
            let text = at(count.into()).handle(&class, Addr(address)).unwrap();
            let handle = Handle::parse(&text).unwrap();
            prop_assert_eq!((handle.class, handle.address), (Some(class.as_str()), Addr(address)));
            prop_assert!(!handle.is_older_than(&at(count.into())) && handle.is_older_than(&at(u64::from(count) + 1)));
        }
    }
}
