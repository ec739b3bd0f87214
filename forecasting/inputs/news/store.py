"""Headlines and the services' daily counts: writing them, and reading them summed up by day."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import (
    REAL,
    Connection,
    Date,
    Double,
    Select,
    and_,
    case,
    cast,
    delete,
    func,
    or_,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from forecasting.db import bulk
from forecasting.db.tables import core
from forecasting.db.tickers import Ticker
from forecasting.inputs.news.data import ENCODING_SIZE, MARKETAUX, YAHOO, News, Volume
from forecasting.inputs.news.tables import encoders, headline_encodings, headlines, news_counts

_NUMBERS = [f"number_{position}" for position in range(1, ENCODING_SIZE + 1)]
_IS_COUNTED = news_counts.c.articles.is_not(None)


def current_encoder_id(connection: Connection) -> int | None:
    return connection.scalar(select(encoders.c.id).where(encoders.c.in_use))


def calendars_of(connection: Connection, symbols: Sequence[str]) -> dict[str, str]:
    query = select(*core.tickers.c["symbol", "calendar"]).where(core.tickers.c.symbol.in_(symbols))
    return dict(connection.execute(query).all())


def add_headlines(connection: Connection, rows: pd.DataFrame, *, replace_scores: bool) -> tuple[int, int]:
    """Count the headlines added, and the stored ones that got a score. Nothing else about those changes."""
    key = [column.name for column in headlines.primary_key]
    scored_first = rows.sort_values("score", key=pd.isna, kind="stable").drop_duplicates(key)
    new = bulk.stage(connection, headlines, scored_first)
    rescored = connection.execute(
        update(headlines)
        .values(score=new.c.score, scored_on=new.c.scored_on)
        .where(*(headlines.c[name] == new.c[name] for name in key), new.c.score.is_not(None))
        .where(
            headlines.c.score.is_distinct_from(new.c.score) if replace_scores else headlines.c.score.is_(None)
        )
    )
    adding = insert(headlines).from_select(list(rows.columns), select(new)).on_conflict_do_nothing()
    return connection.execute(adding.execution_options(preserve_rowcount=True)).rowcount, rescored.rowcount


def set_count(
    connection: Connection, symbol: str, source: str, day: date, articles: int | None, known_on: date
) -> None:
    """None records a request that told nothing. A count, once stored, stays."""
    answer = {"articles": articles, "known_on": known_on}
    connection.execute(
        insert(news_counts)
        .values(symbol=symbol, source=source, date=day, **answer)
        .on_conflict_do_update(constraint=news_counts.primary_key, set_=answer, where=~_IS_COUNTED)
    )


def remove_answers(
    connection: Connection, symbol: str, source: str, known_at: datetime, days: Collection[date]
) -> None:
    connection.execute(delete(headlines).filter_by(symbol=symbol, source=source, known_at=known_at))
    connection.execute(
        delete(news_counts).filter_by(symbol=symbol, source=source).where(news_counts.c.date.in_(days))
    )


def last_asked(connection: Connection, source: str) -> dict[str, date]:
    query = select(news_counts.c.symbol, func.max(news_counts.c.date)).where(news_counts.c.source == source)
    return dict(connection.execute(query.group_by(news_counts.c.symbol)).all())


def counted_days(connection: Connection, source: str, since: date) -> set[tuple[str, date]]:
    query = select(*news_counts.c["symbol", "date"]).where(news_counts.c.source == source, _IS_COUNTED)
    return {(symbol, day) for symbol, day in connection.execute(query.where(news_counts.c.date >= since))}


def load_news(connection: Connection, tickers: Sequence[Ticker]) -> dict[str, News]:
    """Three queries for any number of tickers. Those without headlines or counts are left out."""
    symbols = [ticker.symbol for ticker in tickers]
    encoder = connection.execute(
        select(*encoders.c["id", "trained_through"]).where(encoders.c.in_use)
    ).first()
    encoder_id, trained_through = encoder or (None, date.max)
    daily = bulk.read_rows(connection, _daily_headlines(symbols, encoder_id, trained_through))
    counts = bulk.read_rows(connection, _daily_counts(symbols))
    days_of, counts_of = daily.groupby("symbol").indices, counts.groupby("symbol").indices
    daily_columns, count_columns = _arrays(daily), _arrays(counts)
    daily_columns["numbers"] = daily.reindex(columns=_NUMBERS).to_numpy(np.float32)
    none = np.array([], int)
    return {
        symbol: _news(
            {name: values[days_of.get(symbol, none)] for name, values in daily_columns.items()},
            {name: values[counts_of.get(symbol, none)] for name, values in count_columns.items()},
            encoder_id,
        )
        for symbol in symbols
        if symbol in days_of or symbol in counts_of
    }


def _arrays(rows: pd.DataFrame) -> dict[str, np.ndarray]:
    return {
        str(name): values.to_numpy("datetime64[D]" if values.dtype.kind == "M" else float)
        for name, values in rows.items()
        if name not in ("symbol", *_NUMBERS)
    }


def _news(daily: dict[str, np.ndarray], counts: dict[str, np.ndarray], encoder_id: int | None) -> News:
    def volume(columns: dict[str, np.ndarray], rows: np.ndarray) -> Volume:
        return Volume(columns["date"][rows], columns["articles"][rows], columns["known_on"][rows])

    on_time = counts["date"][counts["known_on"] <= counts["date"]]
    return News(
        days=daily["date"],
        known_on=daily["known_on"],
        score=daily["score"],
        numbers=daily["numbers"],
        imported=volume(daily, daily["articles"] > 0),
        services=tuple(volume(counts, counts["is_yahoo"] == flag) for flag in np.unique(counts["is_yahoo"])),
        collected_from=on_time.min() if len(on_time) else None,
        encoder_id=encoder_id,
    )


def _collection_starts(symbols: Sequence[str]) -> Any:
    return (
        select(news_counts.c.symbol, func.min(news_counts.c.date).label("date"))
        .where(news_counts.c.symbol.in_(symbols), _IS_COUNTED, news_counts.c.known_on <= news_counts.c.date)
        .group_by(news_counts.c.symbol)
        .subquery()
    )


def _is_usable(known_on: Any, day: Any, starts: Any) -> Any:
    """Once collection has begun, what came after its day's night is never used for that day."""
    return or_(known_on <= day, starts.c.date.is_(None), day < starts.c.date)


def _daily_counts(symbols: Sequence[str]) -> Select[Any]:
    count, starts = news_counts.c, _collection_starts(symbols)
    return (
        select(*count["symbol", "date", "articles", "known_on"], (count.source == YAHOO).label("is_yahoo"))
        .outerjoin_from(news_counts, starts, starts.c.symbol == count.symbol)
        .where(count.symbol.in_(symbols), _IS_COUNTED, _is_usable(count.known_on, count.date, starts))
        .order_by(count.symbol, count.date)
    )


def _daily_headlines(symbols: Sequence[str], encoder_id: int | None, trained_through: date) -> Select[Any]:
    headline, encoding, starts = headlines.c, headline_encodings.c, _collection_starts(symbols)
    has_score = _is_usable(headline.scored_on, headline.date, starts)
    is_encoded = and_(
        encoding.encoder_id == encoder_id,
        encoding.title_key == headline.title_key,
        headline.date > trained_through,
    )
    numbers = [
        cast(func.avg(encoding.numbers[position]), REAL).label(name)
        for position, name in enumerate(_NUMBERS if encoder_id else [], start=1)
    ]
    scored_on = case((has_score, headline.scored_on))
    return (
        select(
            *headline["symbol", "date"],
            func.count().filter(headline.source.not_in([YAHOO, MARKETAUX])).label("articles"),
            func.max(func.greatest(headline.known_on, scored_on), type_=Date).label("known_on"),
            func.avg(func.coalesce(case((has_score, headline.score)), encoding.score), type_=Double).label(
                "score"
            ),
            *numbers,
        )
        .outerjoin_from(headlines, starts, starts.c.symbol == headline.symbol)
        .outerjoin(headline_encodings, is_encoded)
        .where(headline.symbol.in_(symbols), _is_usable(headline.known_on, headline.date, starts))
        .group_by(headline.symbol, headline.date)
        .order_by(headline.symbol, headline.date)
    )
