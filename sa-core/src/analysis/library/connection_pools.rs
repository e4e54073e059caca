//! HikariCP's and Tomcat JDBC's pools of connections.

use super::executors::Figures;
use super::peek::Peek;
use super::queues::Queue;
use crate::Result;

const HIKARI: &str = "com.zaxxer.hikari.pool.HikariPool";
const TOMCAT: &str = "org.apache.tomcat.jdbc.pool.ConnectionPool";
const MOST_CONNECTIONS: usize = 100_000;
const IN_USE: i64 = 1;

pub fn is_pool(it: Peek<'_>) -> bool {
    it.is(HIKARI) || it.is(TOMCAT)
}

pub fn name(pool: Peek<'_>) -> Option<String> {
    pool.maybe(if pool.is(HIKARI) { "poolName" } else { "poolProperties.name" })?.text()
}

/// The pool that a connection, or a statement of one, is borrowed from.
pub fn lender(it: Peek<'_>) -> Option<Peek<'_>> {
    let connection = if it.is("com.zaxxer.hikari.pool.ProxyStatement") { it.maybe("connection")? } else { it };
    if connection.is("com.zaxxer.hikari.pool.ProxyConnection") {
        let is_closed = connection.maybe("delegate")?.is("java.lang.reflect.Proxy");
        return connection.maybe("poolEntry.hikariPool").filter(|_| !is_closed);
    }
    // Tomcat's is a proxy with a chain of interceptors, which is cut when it is closed.
    let first = it.is("java.lang.reflect.Proxy").then(|| it.maybe("h"))??;
    let first = Some(first).filter(|it| it.is("org.apache.tomcat.jdbc.pool.JdbcInterceptor"))?;
    first.chain("next", 32).pop().filter(|last| last.maybe("connection").is_some())?.maybe("pool")
}

pub fn figures(pool: Peek<'_>) -> Result<Figures<'_>> {
    let waiting = |path| pool.count(path).map(|length| Queue { length, first: Vec::new() });
    if !pool.is(HIKARI) {
        let (size, maximum) = (pool.count("size")?, pool.count("poolProperties.maxActive")?);
        return Ok(Figures {
            size: Some(size),
            active: Some(Queue::of(pool.at("busy")?)?.length),
            maximum,
            queue: waiting("waitcount")?,
        });
    }
    let entries = pool.at("connectionBag.sharedList")?.members(MOST_CONNECTIONS)?;
    let states = entries.iter().map(|entry| entry.number("state")).collect::<Result<Vec<_>>>()?;
    Ok(Figures {
        size: Some(states.len() as u64),
        active: Some(states.iter().filter(|state| **state == IN_USE).count() as u64),
        maximum: pool.count("config.maxPoolSize")?,
        queue: waiting("connectionBag.waiters")?,
    })
}
