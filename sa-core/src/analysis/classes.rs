//! What follows from lists of classes and loaders.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::pattern::{ClassPattern, Pattern};
use crate::report::{Classes, DuplicateClass, LoadedClass, Loader};
use crate::{Addr, Result};

/// Those of `all` that a CLASS argument and perhaps a loader's name or id pick.
pub fn select(all: &[LoadedClass], class: &str, loader: Option<&str>) -> Result<Classes> {
    let mut classes = ClassPattern::new(class).require(all, |class| &class.name)?.into_iter().cloned().collect();
    keep_of_loader(&mut classes, loader)?;
    Ok(Classes { classes })
}

/// Narrows `classes` to those of the loaders with a name or an id; after a `!`, to those of all others.
pub fn keep_of_loader(classes: &mut Vec<LoadedClass>, loader: Option<&str>) -> Result<()> {
    let Some(typed) = loader else { return Ok(()) };
    let (typed, is_negated) = typed.strip_prefix('!').map_or((typed, false), |rest| (rest, true));
    let (pattern, id) = (Pattern::new(typed), typed.parse::<Addr>().ok());
    let is_wanted = |class: &LoadedClass| (Some(class.loader_id) == id || pattern.matches(&class.loader)) != is_negated;
    if !classes.iter().any(is_wanted) {
        return Err(pattern.no_match("loader of these classes", classes.iter().map(|class| &class.loader)));
    }
    classes.retain(is_wanted);
    Ok(())
}

/// The names that several of the classes have. They must be sorted by name.
pub fn duplicates(sorted: &[LoadedClass]) -> Vec<DuplicateClass> {
    let named: Vec<_> = sorted.iter().filter(|class| !class.hidden && class.state.is_some()).collect();
    let duplicate = |copies: &[&LoadedClass]| {
        Some(DuplicateClass { name: copies.get(1)?.name.clone(), copies: copies.iter().copied().cloned().collect() })
    };
    let mut duplicates: Vec<_> = named.chunk_by(|a, b| a.name == b.name).filter_map(duplicate).collect();
    duplicates.sort_by_key(|duplicate| std::cmp::Reverse(duplicate.copies.len()));
    duplicates
}

/// Marks the loaders that a newer one of the same class has taken the place of. They must be sorted by age, oldest first.
///
/// Classes that are generated have no source, or that of the loader's own class, and do not count.
pub fn mark_replaced(loaders: &mut [Loader], classes: &[LoadedClass], duplicates: &[DuplicateClass]) {
    let ages: FxHashMap<_, _> = loaders.iter().enumerate().map(|(age, it)| (it.id, (age, it.class.clone()))).collect();
    let (mut named, mut reloaded) = (FxHashMap::<Addr, (u64, Addr)>::default(), FxHashMap::<Addr, u64>::default());
    for class in classes.iter().filter(|class| !class.hidden && class.state.is_some()) {
        named.entry(class.loader_id).or_insert((0, class.address)).0 += 1;
    }
    let with_source = classes.iter().filter_map(|class| Some((&*class.name, class.source.as_deref()?)));
    let origins: FxHashSet<_> = with_source.collect();
    for duplicate in duplicates {
        let copies = duplicate
            .copies
            .iter()
            .filter_map(|it| Some((it.source.as_ref()?, ages.get(&it.loader_id)?, it.loader_id)));
        let copies = copies.filter(|(source, (_, class), _)| {
            class.as_deref().is_none_or(|class| !origins.contains(&(class, &***source)))
        });
        let mut copies: Vec<_> = copies.map(|(source, (age, class), id)| ((source, class), age, id)).collect();
        copies.sort_unstable();
        for [(_, _, older), _] in copies.array_windows().filter(|[older, newer]| older.0 == newer.0) {
            *reloaded.entry(*older).or_default() += 1;
        }
    }
    for loader in loaders {
        let (count, a_class) = named.get(&loader.id).copied().unzip();
        // The newer one has not yet needed every class.
        let is_reloaded = reloaded.get(&loader.id).is_some_and(|reloaded| Some(reloaded * 4) >= count);
        (loader.replaced, loader.a_class) = (loader.is_deployed.map_or(is_reloaded, |it| !it), a_class);
    }
}

/// Preorder. Loaders whose parents form a cycle, as reflection can arrange, come last as further roots.
pub fn in_tree_order(loaders: Vec<Loader>) -> Vec<Loader> {
    let mut children: FxHashMap<Option<Addr>, Vec<Loader>> = FxHashMap::default();
    let mut roots: Vec<_> = loaders.iter().map(|loader| loader.parent).collect();
    roots.sort_by_key(Option::is_some);
    for loader in loaders.into_iter().rev() {
        children.entry(loader.parent).or_default().push(loader);
    }
    let mut ordered = Vec::new();
    for root in roots {
        let mut pending = children.remove(&root).unwrap_or_default();
        while let Some(loader) = pending.pop() {
            let own = children.remove(&Some(loader.id)).into_iter().flatten();
            pending.extend(own.map(|child| Loader { depth: loader.depth + 1, ..child }));
            ordered.push(loader);
        }
    }
    ordered
}
