//! Parses a web server's access log from its bytes.

use cl_collections::prelude::*;
use rayon::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[element(eq)]
enum Method {
    Get,
    Post,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Request {
    ip: [u8; 4],
    method: Method,
    api: bool,
    status: u16,
    size: u32,
}

#[cl_fn]
fn number(digits: &[u8]) -> Option<u32> {
    if digits.is_empty() {
        return None;
    }
    digits.iter().try_fold(0u32, |n, &b| n.checked_mul(10)?.checked_add((b as char).to_digit(10)?))
}

#[cl_fn]
fn parse(line: &[u8]) -> Option<Request> {
    let mut fields = line.split(|&b| b == b' ');
    let mut octets = fields.next()?.split(|&b| b == b'.');
    let mut ip = [0; 4];
    for octet in &mut ip {
        *octet = u8::try_from(number(octets.next()?)?).ok()?;
    }
    let method = match fields.next()?.strip_prefix(b"\"")? {
        b"GET" => Method::Get,
        b"POST" => Method::Post,
        b"DELETE" => Method::Delete,
        _ => return None,
    };
    let api = fields.next()?.starts_with(b"/api/");
    let status = number(fields.next()?).filter(|s| (100..600).contains(s))? as u16;
    let size = match fields.next()? {
        b"-" => 0,
        digits => number(digits)?,
    };
    Some(Request { ip, method, api, status, size })
}

fn access_log() -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(1);
    let lines = (0..300).map(|_| {
        let method = rng.choice(["GET", "GET", "POST", "DELETE", "BREW"]).unwrap();
        let path = rng.choice(["/", "/api/users", "/api/orders/7", "/logo.png"]).unwrap();
        let status = rng.choice([200, 200, 304, 404, 500, 999]).unwrap();
        let size = if status == 304 { "-".to_string() } else { rng.u32(..90_000).to_string() };
        format!("10.0.{}.{} \"{method} {path}\" {status} {size}\n", rng.u8(..), rng.u16(..280))
    });
    lines.collect::<String>().into_bytes()
}

fn with_rayon(log: &[u8]) -> (Vec<Request>, u64) {
    let requests: Vec<Request> = (0..log.len())
        .into_par_iter()
        .filter(|&i| i == 0 || log[i - 1] == b'\n')
        .filter_map(|start| {
            let rest = &log[start..];
            let end = rest.iter().position(|&b| b == b'\n').unwrap_or(rest.len());
            parse(&rest[..end])
        })
        .collect();
    let api_bytes = requests
        .par_iter()
        .filter(|r| r.api && r.method == Method::Get && matches!(r.status, 200..=299))
        .map(|r| u64::from(r.size))
        .sum();
    (requests, api_bytes)
}

fn with_clvec(log: &[u8]) -> cl_collections::Result<(Vec<Request>, u64)> {
    let requests = CLVec::range(0..log.len())
        .filter(cl!(|i| i == 0 || log[i - 1] == b'\n'))
        .filter_map(cl!(|start| {
            let rest = &log[start..];
            let end = rest.iter().position(|&b| b == b'\n').unwrap_or(rest.len());
            parse(&rest[..end])
        }));
    let api_bytes = requests
        .filter(cl!(|r| r.api && r.method == Method::Get && matches!(r.status, 200..=299)))
        .map(cl!(|r| u64::from(r.size)))
        .sum()?;
    Ok((requests.to_vec()?, api_bytes))
}

#[test]
fn parses_the_well_formed_lines_of_an_access_log() {
    let log = access_log();
    let expected = with_rayon(&log);
    crate::common::everywhere(|| assert_eq!(with_clvec(&log).unwrap(), expected));
    assert!((100..300).contains(&expected.0.len()) && expected.1 > 0);
}
