import signal
from concurrent.futures import ThreadPoolExecutor

from hypnic.broker import QUEUE, Broker
from hypnic.settings import Settings
from tests.servers import wait_for


def test_a_frozen_broker_holds_one_thread_however_many_submit(redis):
    broker = Broker(Settings(broker_url=f"redis://:{redis.password}@127.0.0.1:{redis.port}/0"))
    redis.process.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(broker.wake_a_worker) for _ in range(50)]
        wait_for(lambda: sum(call.done() for call in calls) >= 49, seconds=20)  # waiting in turn would take 50
        redis.process.send_signal(signal.SIGCONT)
    broker.wake_a_worker()
    with broker.celery.connection_for_read() as connection:
        assert connection.default_channel.queue_declare(QUEUE, passive=True).message_count in (1, 2)
