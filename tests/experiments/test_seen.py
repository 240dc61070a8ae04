import json

from rotgauge.engine import Engine
from rotgauge.experiments import Traffic, traffic
from rotgauge.model.call import Call
from rotgauge.model.context import Api
from rotgauge.settings import Settings
from rotgauge.store import Store


def test_no_store_is_made(tmp_path):
    assert traffic(Settings(data_dir=tmp_path), "m") is None
    assert not list(tmp_path.iterdir())


def test_only_this_models_turns_count(tmp_path):
    settings, sizes = Settings(data_dir=tmp_path), []
    with Store(settings) as store:
        for model, words in (("m", 300), ("other", 900), ("m", 100)):
            body = json.dumps({"model": model, "messages": [{"role": "user", "content": "word " * words}]})
            report = Engine(settings).inspect(Call(api=Api.CHAT, body=body.encode()))
            store.save(report)
            sizes.append(report.record.tokens.estimated)
    assert traffic(settings, "m").sizes == (sizes[2], sizes[0])
    assert traffic(settings, "unseen") is None


def test_its_figures():
    seen = Traffic(tuple(range(1, 11)))
    assert (seen.median, seen.p90, seen.largest) == (5, 9, 10)
    assert [seen.share_over(tokens) for tokens in (0, 9, 10)] == [1, 0.1, 0]
