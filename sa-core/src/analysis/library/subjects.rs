//! What a thread is busy with, from the objects that some of its frames hold.

use super::connection_pools;
use super::peek::Peek;
use crate::report::{SubjectKind, WaitSubject};

/// What a frame's objects may tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clue {
    Io,
    Sql,
    Request,
    /// It waits for a connection.
    Borrowing,
    /// It waits for a `CompletableFuture` or a `ForkJoinTask`, or for a virtual thread's end.
    Joining,
    /// It runs the task of a `CompletableFuture`.
    Completing,
    /// Any frame of the application may hold a connection.
    Own,
}

/// By the starts of methods' names.
const CLUES: [(&str, Clue); 20] = [
    ("sun.nio.ch.NioSocketImpl::", Clue::Io),
    ("sun.nio.ch.SocketChannelImpl::", Clue::Io),
    ("sun.nio.ch.FileChannelImpl::", Clue::Io),
    ("java.net.SocketInputStream::", Clue::Io),
    ("java.net.SocketOutputStream::", Clue::Io),
    ("java.net.AbstractPlainSocketImpl::", Clue::Io),
    ("java.io.FileInputStream::", Clue::Io),
    ("java.io.FileOutputStream::", Clue::Io),
    ("java.io.RandomAccessFile::", Clue::Io),
    ("java.io.BufferedInputStream::", Clue::Io),
    ("org.apache.catalina.connector.CoyoteAdapter::service", Clue::Request),
    ("org.eclipse.jetty.server.Server::handle", Clue::Request),
    ("com.zaxxer.hikari.pool.HikariPool::getConnection", Clue::Borrowing),
    ("org.apache.tomcat.jdbc.pool.ConnectionPool::borrowConnection", Clue::Borrowing),
    ("java.util.concurrent.CompletableFuture::waitingGet", Clue::Joining),
    ("java.util.concurrent.CompletableFuture::timedGet", Clue::Joining),
    ("java.util.concurrent.ForkJoinTask::awaitDone", Clue::Joining),
    ("java.lang.VirtualThread::joinNanos", Clue::Joining),
    ("java.util.concurrent.CompletableFuture$AsyncSupply::run", Clue::Completing),
    ("java.util.concurrent.CompletableFuture$AsyncRun::run", Clue::Completing),
];
/// The fields by which the drivers of H2, PostgreSQL, MySQL, MariaDB, SQL Server and Oracle, and pools' wrappers, lead
/// from a statement to its text.
const TO_SQL: [&str; 12] = [
    "sql",
    "sqlStatement",
    "originalSql",
    "nativeSql",
    "userSQL",
    "command",
    "query",
    "preparedQuery",
    "nativeQuery",
    "sqlObject",
    "delegate",
    "key",
];
const SQL_WORDS: [&str; 14] = [
    "select", "insert", "update", "delete", "merge", "with", "call", "create", "alter", "drop", "truncate", "lock",
    "exec", "begin",
];
const LONGEST_REQUEST: u64 = 1000;

pub fn clue(method: &str) -> Option<Clue> {
    let known = CLUES.iter().find(|(start, _)| method.starts_with(start)).map(|(_, clue)| *clue);
    let is_sql = || {
        method.split_once("::").is_some_and(|(class, name)| class.contains("Statement") && name.starts_with("execute"))
    };
    known
        .or_else(|| is_sql().then_some(Clue::Sql))
        .or_else(|| (!crate::analysis::is_of_the_jdk(method)).then_some(Clue::Own))
}

pub fn subject(clue: Clue, it: Peek<'_>) -> Option<WaitSubject> {
    let (kind, text) = match clue {
        Clue::Io => {
            peer(it).map(|peer| (SubjectKind::Socket, peer)).or_else(|| Some((SubjectKind::File, file(it)?)))?
        }
        Clue::Sql => {
            (SubjectKind::Sql, it.search(&TO_SQL, 4, |it| it.text().is_some_and(|text| is_sql(&text)))?.text()?)
        }
        Clue::Request => (SubjectKind::Request, request(it)?),
        Clue::Own => (SubjectKind::Connection, connection_pools::name(connection_pools::lender(it)?)?),
        _ => return None,
    };
    Some(WaitSubject { kind, text, opened: None })
}

fn is_sql(text: &str) -> bool {
    let first = text.split(|c: char| !c.is_ascii_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
    text.starts_with("/*")
        || text.contains(char::is_whitespace) && SQL_WORDS.iter().any(|word| first.eq_ignore_ascii_case(word))
}

fn peer(it: Peek<'_>) -> Option<String> {
    let is_stream = it.is("java.net.SocketInputStream") || it.is("java.net.SocketOutputStream");
    let socket = if is_stream { it.maybe("impl")? } else { it };
    let (address, port) = match () {
        () if socket.is("java.net.SocketImpl") => (socket.maybe("address")?, socket.number("port")),
        () if socket.is("sun.nio.ch.SocketChannelImpl") => {
            (socket.maybe("remoteAddress.holder.addr")?, socket.number("remoteAddress.holder.port"))
        }
        () => return None,
    };
    let number = match address.maybe("holder6.ipaddress") {
        Some(bytes) => {
            let bytes = it
                .reader
                .text_bytes(&bytes.object.elements(it.reader).ok().filter(|it| it.length == 16)?, 0, 16, false)
                .ok()?;
            format!("[{}]", std::net::Ipv6Addr::from(*bytes.first_chunk::<16>()?))
        }
        None => std::net::Ipv4Addr::from(address.number("holder.address").ok()? as u32).to_string(),
    };
    let host = address.maybe("holder.hostName").and_then(Peek::text).map(|host| host + "/").unwrap_or_default();
    Some(format!("{host}{number}:{}", port.ok().filter(|port| *port > 0)?))
}

fn file(it: Peek<'_>) -> Option<String> {
    const FILES: [&str; 4] = [
        "java.io.FileInputStream",
        "java.io.FileOutputStream",
        "java.io.RandomAccessFile",
        "sun.nio.ch.FileChannelImpl",
    ];
    // Compiled code often keeps only the buffered stream around a file.
    let stream = if it.is("java.io.BufferedInputStream") { it.maybe("in")? } else { it };
    if !FILES.into_iter().any(|class| stream.is(class)) || stream.is("java.net.SocketInputStream") {
        return None;
    }
    stream.maybe("path").and_then(Peek::text).or_else(|| Some(format!("descriptor {}", stream.number("fd.fd").ok()?)))
}

/// Without its query, which may hold secrets.
fn request(it: Peek<'_>) -> Option<String> {
    let request = it.maybe("coyoteRequest").or_else(|| it.maybe("_request")).unwrap_or(it);
    let (method, path) = match () {
        () if request.is("org.apache.coyote.Request") => {
            (message(request.maybe("methodMB|method")?)?, message(request.maybe("uriMB")?)?)
        }
        () if request.is("org.eclipse.jetty.server.Request") => {
            (request.maybe("_metaData._method|_method")?.text()?, request.maybe("_metaData._uri._path")?.text()?)
        }
        () => return None,
    };
    Some(format!("{method} {path}"))
}

/// Tomcat keeps a part of a request as a range of bytes, until it is first asked for as a string.
fn message(it: Peek<'_>) -> Option<String> {
    it.text().or_else(|| it.maybe("strValue")?.text()).or_else(|| {
        let (start, end) = (it.count("byteC.start").ok()?, it.count("byteC.end").ok()?);
        let bytes = it.maybe("byteC.buff")?.object.elements(it.reader).ok().filter(|bytes| end <= bytes.length)?;
        let bytes = it.reader.text_bytes(&bytes, start, end.checked_sub(start)?.min(LONGEST_REQUEST), false).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    })
}
