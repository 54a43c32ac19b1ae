//! When a request is sent again, and after how long. Nothing here touches the network.

use std::io;
use std::time::{Duration, SystemTime};

use reqwest::Method;
use reqwest::header::{DATE, HeaderMap, RETRY_AFTER};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// What one request may still try.
#[derive(Clone, Copy)]
pub struct Retries {
    most: u32,
    made: u32,
    repeats_unsafe: bool,
}

impl Retries {
    pub fn new(most: u32, repeats_unsafe: bool) -> Self {
        Self { most, made: 0, repeats_unsafe }
    }

    /// Whether a request that the server may have acted on can go again. RFC 9110 says which methods are safe.
    pub fn may_repeat(&self, method: &Method) -> bool {
        self.repeats_unsafe || method.is_safe()
    }

    /// The pause before another try, if this answer calls for one.
    pub fn after_answer(&mut self, method: &Method, status: u16, headers: &HeaderMap) -> Option<Duration> {
        let usual = self.next(matches!(status, 408 | 429 | 500 | 502..=504) && self.may_repeat(method))?;
        Some(asked_pause(headers).unwrap_or(usual))
    }

    /// Likewise for no answer. A host that is not granted, or a certificate that is not trusted, would stay so.
    pub fn after_failure(&mut self, method: &Method, error: &reqwest::Error) -> Option<Duration> {
        let mut causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
        let is_refused = causes.any(|cause| {
            cause.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::ConnectionRefused)
        });
        let is_cut_off = error.is_request() && !error.is_connect() && !error.is_timeout();
        self.next(is_refused || (is_cut_off && self.may_repeat(method)))
    }

    fn next(&mut self, is_called_for: bool) -> Option<Duration> {
        if !is_called_for || self.made == self.most {
            return None;
        }
        let pause = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(self.made)).min(LONGEST_PAUSE);
        self.made += 1;
        // Requests that failed together do not come back together.
        Some(pause.mul_f64(0.5 + fastrand::f64() / 2.0))
    }
}

/// `Retry-After` is a number of seconds, or a time by the server's own clock.
fn asked_pause(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let time = |name| httpdate::parse_http_date(text(name)?).ok();
    let until =
        || Some(time(RETRY_AFTER)?.duration_since(time(DATE).unwrap_or_else(SystemTime::now)).unwrap_or_default());
    text(RETRY_AFTER)?.parse().map(Duration::from_secs).ok().or_else(until)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pause(method: Method, status: u16, headers: &[(&'static str, &str)]) -> Option<u64> {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        Retries::new(1, false).after_answer(&method, status, &headers).map(|pause| pause.as_secs())
    }

    #[test]
    fn the_servers_wish_is_honoured_by_its_own_clock() {
        assert_eq!(pause(Method::GET, 429, &[("retry-after", "120")]), Some(120));
        let dates = [("date", "Fri, 31 Dec 1999 23:58:30 GMT"), ("retry-after", "Fri, 31 Dec 1999 23:59:59 GMT")];
        assert_eq!(pause(Method::GET, 503, &dates), Some(89));
        assert_eq!(pause(Method::GET, 503, &dates[1..]), Some(0));
    }

    #[test]
    fn only_a_safe_request_with_a_passing_fault_is_repeated() {
        for method in [Method::POST, Method::PUT, Method::PATCH, Method::DELETE] {
            assert_eq!(pause(method, 503, &[]), None);
        }
        assert!([200, 400, 401, 404, 501].into_iter().all(|status| pause(Method::GET, status, &[]).is_none()));
    }

    #[test]
    fn pauses_double_up_to_a_minute() {
        let mut retries = Retries::new(9, false);
        for most in [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 60.0, 60.0, 60.0] {
            assert!((most / 2.0..=most).contains(&retries.next(true).unwrap().as_secs_f64()));
        }
        assert_eq!(retries.next(true), None);
    }
}
