import base64
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotgauge.model.call import Call
from rotgauge.model.context import Api
from rotgauge.privacy import MASK, credential_of, mask, mask_body, printable, secrets_of

KEY = "4f9Qz7Lm2Xc8Vb1Nk5Jh3Gd6"
TAIL = "Ab3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


def call(headers=None, query=""):
    return Call(api=Api.CHAT, body=b"", headers=headers or {}, query=query)


def masked(document, secrets=()):
    return json.loads(mask_body(json.dumps(document).encode(), secrets))


@pytest.mark.parametrize(
    "sent",
    [
        call({"authorization": f"Bearer {KEY}"}),
        call({"authorization": KEY}),
        call({"proxy-authorization": "Basic " + base64.b64encode(f"ann:{KEY}".encode()).decode()}),
        call({"cookie": f"lang=en; session={KEY}"}),
        *(call({name: KEY}) for name in ("x-api-key", "api-key", "x-amz-security-token", "cf-access-client-secret")),
        *(call(query=f"api-version=1&{name}={KEY}") for name in ("key", "API_KEY", "access_token", "sig", "code")),
        call(query=f"key=%34{KEY[1:]}"),
    ],
)
def test_a_calls_own_credential_is_masked(sent):
    assert mask(f"en: the key {KEY}, twice{KEY}.", secrets_of(sent)) == f"en: the key {MASK}, twice{MASK}."


def test_other_headers_are_not_secrets():
    names = ("content-type", "idempotency-key", "x-rotgauge-agent", "session_id", "x-max-tokens", "x-author")
    assert secrets_of(call(dict.fromkeys(names, KEY), "api-version=2024-10-21&beta=true")) == ()


@pytest.mark.parametrize("dummy", ["x", "ollama", "EMPTY", "not-needed", "lm-studio", "anything", "1234", "no key"])
def test_a_dummy_key_is_masked_only_as_a_key(dummy):
    secrets = secrets_of(call({"authorization": f"Bearer {dummy}"}))
    text = f"Run {dummy} with max={dummy}."
    assert masked({"content": text, dummy: 1234}, secrets) == {"content": text, dummy: 1234}
    assert mask(f"Bearer {dummy} was refused", secrets) == f"Bearer {MASK} was refused"


def test_a_short_real_key_is_masked_as_a_whole_word():
    assert mask("sk-1234 is not task-12345", ["sk-1234"]) == f"{MASK} is not task-12345"


@pytest.mark.parametrize(
    "key",
    [
        *(start + TAIL for start in ("sk-", "sk-proj-", "sk-ant-api03-", "sk_live_", "ghp_", "hf_", "gsk_", "xoxb-")),
        "AKIA" + TAIL[:16].upper(),
        "AIza" + TAIL[:35],
        f"eyJ{TAIL}.eyJ{TAIL}.{TAIL}",
    ],
)
@pytest.mark.parametrize("around", ["żółć {} end", '{{"a": "line\\n{}"}}', "?next=a%3D{}&b"])
def test_well_known_shapes(key, around):
    assert mask(around.format(key)) == around.format(MASK)


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("postgres://ann:{}@db/shop", "p@ss"),
        ("redis://:{}@db", "hunter2"),
        ("twine upload --password '{}' dist/a.whl", "hunter2!"),
        ("PGPASSWORD={} psql --password first", "hunter2"),
        ("ADMIN_PASSWORD={}\nDEBUG=1", "c0rrect!h#rse$&(x)"),
        ("ADMIN_PASSWORD={} is for staging", "$uper!Secret"),
        ("export DB_PASS={}", "swordfish"),
        ("MYSQL_PWD={} mysql", "it's-mine"),
        ('GPG_PASSPHRASE="{}"', "correct horse battery"),
        ("  POSTGRES_PASSWORD: {}\n", "swordfish"),
        ("db.password = {}\n", "Tr0ub4dor&3"),
        ("password: {}", "p@ss!word"),
        ("connect(user='ann', password='{}')", "tiger"),
        ("'password' => '{}',", "tiger"),
        ("<password>{}</password>", "tiger"),
        ("Server=db;Uid=ann;Pwd={};", "tiger"),
        ("CREATE USER ann WITH PASSWORD '{}';", "tiger"),
        ("CREATE USER ann IDENTIFIED BY '{}';", "tiger"),
        ("curl -s -u ann:{} https://x.test", "hunter2"),
        ("sshpass -p {} ssh host", "hunter2"),
        ("PRIVATE_KEY={}", "0x" + "4c0883a6" * 8),
        ("AccountName=shop;AccountKey={};EndpointSuffix=x.test", f"{TAIL}+{TAIL}/A=="),
        ("SharedAccessKey={}", f"{TAIL}="),
        ("APP_KEY=base64:{}", f"{TAIL}="),
        ("SECRET_KEY = '{}'", "insecure-k#x!v@q(z^m&w"),
        ("JWT_SECRET={}", "k#x!v@q(z^m&wpp"),
        ("    client-key-data: {}", TAIL),
        ('{{"auth": "{}"}}', TAIL),
        ("https://hooks.slack.com/services/{}", f"T0A1/B0B2/{KEY}"),
        ("https://discord.com/api/webhooks/123456789012345678/{}", TAIL),
        ("https://api.telegram.org/bot123456789:{}/getMe", TAIL),
        ("< Set-Cookie: sid={}; Path=/; HttpOnly", "s%3Aab.cd"),
        ("{{'set-cookie': ['sid={}; Secure']}}", "abcdef"),
        ("curl -H 'Cookie: sid={}' -v", "abc; theme=dark; csrf=def"),
        ("vault login --auth-token {} -v", KEY),
        ("export AZURE_API_KEY={}", KEY),
        ("curl -H 'Authorization: Bearer {}'", KEY),
        ("https://x.test/a?sig={}&se=1", KEY),
        ('{{"password": "{}"}}', "correct horse"),
        ("-----BEGIN RSA PRIVATE KEY-----{}-----END RSA PRIVATE KEY-----", f"\n{TAIL}\n{TAIL}\n"),
    ],
)
def test_labelled_secrets(form, secret):
    assert mask(form.format(secret)) == form.format(MASK)
    assert masked({"content": form.format(secret)}) == {"content": form.format(MASK)}


@pytest.mark.parametrize(
    "text",
    [
        "a risk-assessment-of-the-2024-migration-plan and sk-learn-based-classifier-pipeline",
        "password = read_password_from_keyring()",
        "http://localhost:8080/users/@ann, ssh://git@host:22/a",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b, next_page_token=abcdef0123456789abcd",
        "def login(password: str, *, private_key: ed25519.Ed25519PrivateKey): return check(password=auth[1])",
        "password: Option<&str>, password: &[u8], self.password = password; if password == other_password:",
        'DB_PASSWORD=$DB_PASSWORD A_PASSWORD="${B}" C_PASSWORD=<yours> D_PASSWORD={{ vault }} E_PASSWORD=',
        "DB_PASSWORD=os.environ['X'], password=os.getenv('X'), password: ${{ secrets.X }}, DB_PASSWORD: str",
        "Reset your password: follow the link. OLDPWD=/home/ann first_pass = compute(1)",
        f"PUBLIC_KEY={TAIL} primary_key=order_id_2024_partition",
        "cookie = request.cookies.get(name); Set-Cookie: sid=; see https://hooks.slack.com/services/YOUR/WEBHOOK/URL",
        "The bearer of this letter has max_tokens: 4096",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text, [KEY]) == text


def test_secret_fields_are_masked_and_schemas_are_not():
    schema = {"headers": {"type": "object", "description": "Extra"}, "password": {"type": "string"}}

    def body(secret):
        mcp = {"headers": {"X-Team": secret, "X-Other": secret}, "server_label": "docs", "authorization": secret}
        return {"tools": [mcp, {"properties": schema}], "mcp_servers": [{"authorization_token": secret}], "token": "Hi"}

    assert masked(body('a"b')) == body(MASK)


def test_other_bytes_and_images_are_kept():
    image = base64.b64encode(random.Random(1).randbytes(3000)).decode() + f"/AIza{TAIL[:35]}/abc123/"
    body = f'{{ "url" :"data:image/png;base64,{image}",\n"data": "{image}", "n": NaN, "s": "\\u0041\\ud83c"}}'.encode()
    assert mask_body(body + b"\xff", ["abc123"]) == body + b"\xff"


def test_an_image_in_the_url_safe_alphabet_is_kept_and_a_long_key_is_not():
    data = base64.urlsafe_b64encode(random.Random(1).randbytes(3000)).decode() + f"-sk-{TAIL}"
    assert masked({"data": data, "text": f"sk-{TAIL * 8}"}) == {"data": data, "text": MASK}


def test_a_key_streamed_in_a_json_array():
    chunks = masked([{"parts": [{"text": piece}]} for piece in ("Use s", f"k-{TAIL[:9]}", f"{TAIL[9:]}.")])
    assert "".join(chunk["parts"][0]["text"] for chunk in chunks) == f"Use {MASK}."


@pytest.mark.parametrize("secret", ["pa/ss+" + KEY, "ab/c" * 20, "12345678901234567890"])
def test_an_escaped_secret_is_found_and_numbers_are_kept(secret):
    body = json.dumps({"content": secret, "seed": 12345678901234567890}).replace("/", "\\/").encode()
    assert json.loads(mask_body(body, [secret])) == {"content": MASK, "seed": 12345678901234567890}


@pytest.mark.parametrize("size", [1, 3, 7, 200])
def test_a_key_streamed_in_pieces(size):
    text = f"Use sk-{TAIL} or {KEY}."
    events = [{"id": "a", "delta": {"content": text[at : at + size]}} for at in range(0, len(text), size)]
    stream = mask_body("".join(f"data: {json.dumps(event)}\r\n\r\n" for event in events).encode(), [KEY])
    pieces = [json.loads(line[6:])["delta"]["content"] for line in stream.splitlines() if line]
    assert "".join(pieces) == f"Use {MASK} or {MASK}."


@pytest.mark.parametrize("form", ["Bad key {}", '{{"cut": "off {}', ": comment {}\n\n", "[" * 5000 + '"{}"'])
def test_bodies_that_are_not_whole_json(form):
    assert KEY.encode() not in mask_body(form.format(KEY).encode(), [KEY])


PIECES = [KEY, "sk-" + TAIL, '"', "\\", "\n", "\ud83c", "ż", "://a:b@", "headers", "password", ":", "{", "}", " "]
TEXT = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.recursive(TEXT | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=8))
def test_json_stays_json_and_loses_the_key(document):
    assert KEY not in json.dumps(masked([document], [KEY]))


def test_credentials_tell_callers_apart():
    ann = credential_of(call({"authorization": "Bearer ann"}))
    assert ann == credential_of(call({"x-api-key": "ann", "cookie": "a=b", "x-request-signature": "1"}))
    assert ann not in (credential_of(call({"authorization": "Bearer bob"})), 0)
    assert 0 < ann < 2**63
    assert credential_of(call({"cookie": "a=b"})) == 0
    aws = "AWS4-HMAC-SHA256 Credential=ID/2026/eu, Signature="
    assert credential_of(call({"authorization": aws + "1"})) == credential_of(call({"authorization": aws + "2"}))


def test_printable_and_surrogates():
    assert printable("a\r\nb\u2028c\x1b[2J\x9b\u202e\ud83c żółć\xa0") == "a b c\ufffd[2J\ufffd\ufffd\ufffd żółć\xa0"
    assert mask("half \ud83c") == "half \ufffd"


@pytest.mark.parametrize(("length", "masked"), [(15, False), (16, True), (17, True)])
def test_the_shortest_labelled_key(length, masked):
    key = "a1.~+/%-_b2c3d4e5f6"[:length]
    assert (key not in mask(f"secret: {key} is it")) is masked
