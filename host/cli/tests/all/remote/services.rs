//! Paging, retries, tokens and the proxy, against a mock that follows a script.

use super::download::Mock;
use super::{SETTINGS, fails, rows, run, succeeds};
use crate::support::Folder;

const OK: &str = "200 OK";
const BUSY: (&str, &str) = ("429 Too Many Requests\r\nRetry-After: 0", "busy");
const ONLY: &str = "rows: {tool: select, from: got, keep: [DownloadData]}";

fn download(settings: &str) -> String {
    format!("got: {{tool: download, from: links, url_field: link, {settings}}}")
}

/// The answers' bodies, and the requests' first lines without their version.
fn exchange(settings: &str, script: &[(&str, &str)]) -> (Vec<String>, Vec<String>) {
    let (folder, mock) = (Folder::new(), Mock::following(script));
    let bodies =
        rows(&folder, &[&mock.links(&["/v1/items?q=1"]), &download(settings), ONLY], &["--allow-net", &mock.host]);
    (bodies, mock.heard().lines().filter_map(|line| Some(line.strip_suffix(" http/1.1")?.to_owned())).collect())
}

#[track_caller]
fn refuses(settings: &str, script: &[(&str, &str)], message: &str) {
    let (folder, mock) = (Folder::new(), Mock::following(script));
    fails(
        &run(&folder, &[&mock.links(&["/items?q=1"]), &download(settings), ONLY], &["--allow-net", "127.0.0.1"]),
        message,
    );
}

#[test]
fn every_way_of_paging_reaches_the_last_page() {
    let links = "200 OK\r\nLink: </v1/items?p=9>; rel=\"last\", </v1/items?p=2,3>; title=\"next\"; rel=\"prev next\"";
    let (bodies, asked) =
        exchange("paging: {by: link}", &[(links, "a"), ("200 OK\r\nLink: <?p=4>; rel=next", "b"), (OK, "c")]);
    assert_eq!(bodies, ["a", "b", "c"]);
    assert_eq!(asked, ["get /v1/items?q=1", "get /v1/items?p=2,3", "get /v1/items?p=4"]);

    let script = [(OK, r#"{"@odata.nextLink": "more?skip=2"}"#), (OK, "{}")];
    assert_eq!(exchange("paging: {by: link, next: '@odata.nextLink'}", &script).1[1], "get /v1/more?skip=2");

    let script = [(OK, r#"{"meta": {"next": "a&b"}}"#), (OK, r#"{"meta": {"next": 7}}"#), (OK, r#"{"meta": null}"#)];
    let asked = exchange("paging: {by: cursor, next: meta.next, parameter: after}", &script).1;
    assert_eq!(asked, ["get /v1/items?q=1", "get /v1/items?q=1&after=a%26b", "get /v1/items?q=1&after=7"]);

    let script = [(OK, r#"{"data": [1, 2]}"#), (OK, r#"{"data": [3]}"#), (OK, r#"{"data": []}"#)];
    for (way, sent) in [("offset", [0, 2, 3]), ("page, start: 1", [1, 2, 3])] {
        let asked = exchange(&format!("paging: {{by: {way}, records: data, parameter: at, most: 2}}"), &script).1;
        assert_eq!(asked, sent.map(|at| format!("get /v1/items?q=1&at={at}")));
    }
}

#[test]
fn pages_are_never_cut_short_in_silence() {
    let (on, by_offset) = (("200 OK\r\nLink: <?p=2>; rel=next", "a"), "paging: {by: offset, parameter: at}");
    refuses("paging: {by: link}", &[on, BUSY], "row 1: page 2: the answer is HTTP/1.1 429");
    refuses("paging: {by: link}", &[on, on], "the pages go round in a circle");
    refuses("paging: {by: link, most: 1}", &[on], "more than 1 pages");
    refuses("paging: {by: link}", &[("200 OK\r\nLink: <https:/x>; rel=next", "")], "leads away from http://127.0.0.1");
    refuses(by_offset, &[(OK, "[1]"), (OK, "[1]")], "may expect another `paging.parameter`");
    refuses(by_offset, &[(OK, r#"{"data": [1]}"#)], "`paging.records` says where");
    refuses("paging: {by: offset, parameter: q}", &[], "q is in the URL or the query already");
    refuses("paging: {by: link, next: data.next}", &[(OK, r#"{"data": null, "errors": [{}]}"#)], "has `errors`");
    refuses("paging: {by: page, parameter: p}", &[], "needs `start`");
}

#[test]
fn only_what_may_be_repeated_is_tried_again() {
    let script = [BUSY, ("503 Service Unavailable\r\nRetry-After: 0", "down"), (OK, "done")];
    for (settings, last, tries) in [
        ("", "busy", 1),
        ("retries: 1", "down", 2),
        ("retries: 5", "done", 3),
        ("retries: 5, method: POST", "busy", 1),
        ("retries: 5, method: POST, repeat_unsafe: true", "done", 3),
    ] {
        let (bodies, asked) = exchange(settings, &script);
        assert_eq!((&*bodies[0], asked.len()), (last, tries), "{settings}");
    }
    // A pause that would outlast the request's time is not begun.
    assert_eq!(exchange("retries: 5", &[("429 Too Many Requests\r\nRetry-After: 601", "later")]).0, ["later"]);
}

#[test]
fn a_token_is_shared_renewed_and_kept_from_the_tool() {
    let tokens = [(OK, r#"{"access_token": "one", "token_type": "Bearer"}"#), (OK, r#"{"access_token": "two"}"#)];
    let refusal = ("401 Unauthorized", r#"{"error": "invalid_client", "error_description": "echoed"}"#);
    let (issuer, api) =
        (Mock::following(&[tokens[0], tokens[1], refusal]), Mock::following(&[(OK, "a"), refusal, (OK, "b")]));
    let oauth2 = format!("{{token_url: 'http://{}/token', scope: read all}}", issuer.host);
    let site = format!("{{url: 'http://{}', user: app, password: s e, oauth2: {oauth2}}}", api.host);
    let folder = Folder::new();
    folder.write(SETTINGS, format!("connections: {{api: {{http: {site}}}}}"));
    let tools = [&*api.links(&["/1", "/2"]), &download("connection: api"), ONLY];
    assert_eq!(rows(&folder, &tools, &[]), ["a", "b"]);
    let heard = api.heard();
    let sent: Vec<_> = heard.lines().filter_map(|line| line.strip_prefix("authorization: ")).collect();
    assert_eq!(sent, ["bearer one", "bearer one", "bearer two"]);
    // "app:s+e" is YXBwOnMrZQ== in Base64.
    let heard = issuer.heard();
    assert_eq!(heard.matches("authorization: basic yxbwonmrzq==").count(), 2, "{heard}");
    assert!(heard.contains("grant_type=client_credentials&scope=read+all"), "{heard}");
    let failed = run(&folder, &tools, &[]);
    fails(&failed, "gave no token: it answers 401 Unauthorized, with invalid_client");
    assert!(!failed.messages.contains("echoed"));
    fails(&run(&folder, &[&issuer.links(&["/token"]), &download("")], &[]), "grants it");
}

#[test]
fn the_proxy_is_asked_only_for_granted_hosts_beyond_this_machine() {
    let (folder, proxy, near) = (Folder::new(), Mock::following(&[(OK, "far")]), Mock::following(&[(OK, "near")]));
    folder.write(SETTINGS, format!("proxy: {{url: 'http://{}', user: ann, password: pw}}", proxy.host));
    let far = "links: {tool: text-input, fields: [link], rows: [['http://api.invalid/x']]}";
    fails(&run(&folder, &[far, &download("")], &[]), "--allow-net api.invalid grants it");
    assert_eq!(rows(&folder, &[&near.links(&["/"]), &download(""), ONLY], &["--allow-net", &near.host]), ["near"]);
    assert_eq!(proxy.heard(), "");
    assert_eq!(rows(&folder, &[far, &download(""), ONLY], &["--allow-net", "api.invalid"]), ["far"]);
    let heard = proxy.heard();
    assert!(
        heard.starts_with("get http://api.invalid/x ") && heard.contains("proxy-authorization: basic yw5uonb3"),
        "{heard}"
    );
}

#[test]
fn connections_are_added_listed_and_tried() {
    let (folder, mock) = (Folder::new(), Mock::following(&[(OK, ""), ("401 Unauthorized", "")]));
    let connection = |line: &str| folder.sluicebox(["connection"].into_iter().chain(line.split(' ')));
    succeeds(&connection("add shop sqlite path=shop.sqlite --alias odbc:DSN=Shop"));
    fails(&connection("test shop"), "does not exist");
    let ids = "ids: {tool: text-input, fields: [id], rows: [[1]]}";
    succeeds(&run(&folder, &[ids, "out: {tool: output, from: ids, connection: shop, table: t}"], &[]));
    assert_eq!(connection("test odbc:DSN=Shop;UID=ann").stdout, "shop works\n");

    let read = || std::fs::read_to_string(folder.path(SETTINGS)).unwrap();
    let own = format!("# Mine.\ndatabase_timeout: 5 # seconds\n{}", read());
    folder.write(SETTINGS, &own);
    succeeds(&connection(&format!("add api http url=http://{}/key7 headers.X-Key=1.10", mock.host)));
    assert!(read().starts_with(&own), "{}", read());
    assert_eq!(connection("test api").stdout, "api answers HTTP/1.1 200 OK\n");
    assert!(mock.heard().contains("x-key: 1.10"));
    fails(&connection("test api"), "401 Unauthorized");
    let listed = connection("list").stdout;
    assert!(listed.starts_with(&format!("api   http      http://{}\nshop  sqlite    /", mock.host)), "{listed}");

    let before = read();
    fails(&connection("add shop sqlite path=other.db"), "--replace replaces it");
    fails(&connection("add db postgres host=h user=u database=d password=pw"), "--password-stdin");
    fails(&connection("add db postgres host=h user=u dbname=d"), "unknown field `dbname`");
    assert_eq!(read(), before);
}
