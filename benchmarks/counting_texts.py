"""Seeded generators of the texts that defeat simple token counts: logs, JSON, hashes, emoji, runs."""

import base64
import json
import random
import string
import uuid

_WORDS = """user order client retry timeout cache index request worker payment session token config handler
queue status invoice flight report upload schema kubelet nginx postgres auth sync tmp src utils idx cfg"""
WORDS = _WORDS.split()
EMOJI = [*map(chr, range(0x1F300, 0x1F650)), *map(chr, range(0x1F900, 0x1FA00)), *"☀☕⚡✅❌✨⭐"]
SEQUENCES = ["👨‍👩‍👧‍👦", "👍🏽", "🏳️‍🌈", "🇯🇵", "🇧🇷", "❤️", "1️⃣", "🧑🏿‍🚀", "🏴󠁧󠁢󠁳󠁣󠁴󠁿", "⚠️", "🤦‍♀️"]
ALPHABETS = [
    string.ascii_lowercase,
    string.ascii_uppercase,
    string.ascii_letters,
    string.ascii_letters + string.digits,
    string.ascii_lowercase + string.digits,
    string.ascii_uppercase + "234567",
    string.punctuation,
    string.printable,
    "ACGT",
    "acgt",
    "ACDEFGHIKLMNPQRSTVWY",
    "01",
]


def _some(rng, alphabet, low, high):
    return "".join(rng.choices(alphabet, k=rng.randint(low, high)))


def _time(rng):
    day = f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
    return f"{day}T{rng.randint(0, 23):02}:{rng.randint(0, 59):02}Z"


def _uuid(rng):
    return str(uuid.UUID(int=rng.getrandbits(128)))


def _log(rng):
    a, b, c = rng.choices(WORDS, k=3)
    address, number = ".".join(str(rng.randrange(256)) for _ in range(4)), rng.randrange(10**5)
    return rng.choice(
        [
            f"{_time(rng)} {rng.choice(['INFO ', 'WARN ', 'ERROR'])} [{a}-{number % 9}] "
            f"{b} {c} id={_uuid(rng)}\n",
            f'{address} - - [{_time(rng)}] "GET /{a}/{b}?{c}={number} HTTP/1.1" 200 {number % 999}\n',
            f"tests/test_{a}.py::test_{b}_{number % 50} PASSED"
            f"{' ' * rng.randint(1, 30)}[{number % 100:3}%]\n",
            f"\tat com.{a}.{b.title()}{c.title()}Impl.run({b.title()}.java:{number % 900})\r\n",
            f"\x1b[32m{a}\x1b[0m |{'█' * (number % 20):<20}| {rng.random():.4f}\n",
        ]
    )


def _record(rng):
    values = [_uuid(rng), _time(rng), rng.random() * 1000, rng.randrange(10**9), None, True, "é中", [], {}]
    record = {
        "_".join(rng.sample(WORDS, rng.randint(1, 2))): rng.choice(values + WORDS[:5]) for _ in range(5)
    }
    record["items"] = [{"id": rng.randrange(99), "tags": rng.sample(WORDS, 2)}]
    text = json.dumps(record, **rng.choice([{}, {"indent": 2}, {"separators": (",", ":")}]))
    return json.dumps(text) if rng.random() < 0.2 else text


def _block(rng):
    first = rng.choice([rng.randrange(0x80, 0x3400), rng.randrange(0x10000), rng.randrange(0x21000)])
    return [chr(point) for point in range(first, first + 64) if not 0xD800 <= point < 0xE000] or ["é"]


def _scrambled(rng, alphabet):
    gap, longest = rng.choice(["", " ", "\n", "_", ", "]), rng.choice([4, 12, 40])
    return lambda: _some(rng, alphabet, 2, longest) + gap


def _repeated(unit):
    return lambda: unit


def _encoded(rng):
    source = rng.choice([lambda: rng.randbytes(57), lambda: _record(rng).encode(), lambda: bytes(57)])
    return lambda: base64.b64encode(source()).decode()


KINDS = {
    "logs": lambda rng: lambda: _log(rng),
    "json": lambda rng: lambda: _record(rng) + "\n",
    "numbers": lambda rng: _scrambled(rng, string.digits + rng.choice(["", ".", "-.e"])),
    "hashes": lambda rng: _scrambled(rng, rng.choice(["0123456789abcdef", "0123456789ABCDEF"])),
    "base64": _encoded,
    "identifiers": lambda rng: _scrambled(rng, rng.choice(ALPHABETS)),
    "emoji": lambda rng: _scrambled(rng, rng.choice([EMOJI, SEQUENCES, EMOJI[:50] + SEQUENCES + WORDS])),
    "rare han": lambda rng: _scrambled(rng, [chr(rng.randrange(0x3400, 0xA000)) for _ in range(200)]),
    "any script": lambda rng: _scrambled(rng, _block(rng)),
    "white space": lambda rng: _scrambled(rng, rng.sample(" \t\n\r\xa0\u3000\x0c", rng.randint(1, 3))),
    "one character": lambda rng: _repeated(rng.choice(rng.choice([string.printable, _block(rng)]))),
    "short period": lambda rng: _repeated(_some(rng, rng.choice(ALPHABETS), 2, 4)),
}


def generate(kind: str, rng: random.Random, size: int) -> str:
    """`size` characters of one of the `KINDS`."""
    more, parts, length = KINDS[kind](rng), [], 0
    while length < size:
        parts.append(more())
        length += len(parts[-1])
    return "".join(parts)[:size]


# Written for the benchmark by a model. The fit never sees them.
LANGUAGES = {
    "Arabic": "أجلنا الإصدار إلى يوم الخميس لأن الاختبارات فشلت مرة أخرى. هل يمكنك مراجعة الفاتورة؟",
    "Chinese": "我们 把发布 推迟到 星期四， 因为 测试 又失败了。 你能在 出差 之前 核对 一下 发票吗？",
    "German": "Wir verschieben die Veröffentlichung auf Donnerstag. Prüfst du die Reisekostenabrechnung?",
    "Greek": "Αναβάλαμε την κυκλοφορία για την Πέμπτη. Μπορείς να ελέγξεις το τιμολόγιο πριν από το ταξίδι;",
    "Hindi": "परीक्षण फिर से विफल हो गए, इसलिए हमने रिलीज़ गुरुवार तक टाल दी। क्या आप यात्रा से पहले बिल देख लेंगे?",
    "Japanese": "テストが また 失敗したので、 リリースを 木曜日に 延期しました。 請求書を 見て。",
    "Korean": "테스트가 또 실패해서 출시를 목요일로 미뤘습니다. 출장 전에 청구서를 확인해 주시겠어요?",
    "Russian": "Мы перенесли выпуск на четверг, потому что тесты снова упали. Проверишь счёт перед поездкой?",
    "Thai": "เราเลื่อน การเปิดตัว ไปเป็น วันพฤหัสบดี เพราะ การทดสอบ ล้มเหลว ช่วยตรวจ ใบแจ้งหนี้ ก่อนเดินทาง ได้ไหม",
    "Vietnamese": "Chúng tôi đã hoãn phát hành đến thứ Năm. Bạn kiểm tra hóa đơn trước chuyến đi được không?",
}


def speak(language: str, rng: random.Random, size: int) -> str:
    """`size` characters of that language's phrases, in random order."""
    gap = "" if language in ("Chinese", "Japanese", "Thai") else " "
    return gap.join(rng.choices(LANGUAGES[language].split(), k=size))[:size]
