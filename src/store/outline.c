#include "store/outline.h"

#include <float.h>
#include <math.h>

/* A float is enough to draw by, and its bits to store. */
struct outline_value {
    uint32_t bits;
    uint8_t marks;
};

enum {
    MARK_QUALITY = 3,
    MARK_CUT_SHORT = 4,
    VALUE_BYTES = 5,
};

struct outline_source {
    struct column column;
    size_t place; /* in the outline's columns */
};

static struct outline_value pack_value(const struct survey_point *point)
{
    const float number = (float)fmax(fmin(point->value.number, FLT_MAX), -FLT_MAX);
    struct outline_value value = {
        .marks = (uint8_t)(point->value.quality | (point->cut_short ? MARK_CUT_SHORT : 0)),
    };

    memcpy(&value.bits, &number, sizeof number);
    return value;
}

static void unpack_value(struct outline_value value, struct survey_point *point)
{
    float number;

    memcpy(&number, &value.bits, sizeof number);
    point->value = (struct value){
        .number = isfinite(number) ? number : 0,
        .quality = isfinite(number) ? (enum quality)(value.marks & MARK_QUALITY) : QUALITY_UNKNOWN,
    };
    point->cut_short = value.marks & MARK_CUT_SHORT;
}

bool extent_goes_on(const struct extent *extent, uint64_t seq, uint64_t time_ns)
{
    return time_ns >= extent->last_ns && seq_follows(seq, extent->last_seq);
}

static bool add_source(struct outline *outline, struct column column)
{
    const char *name = column_name(outline->schema, column);
    size_t place = 0;

    while (place < outline->columns.count && strcmp(outline->columns.items[place].name, name) != 0)
        place++;
    if (place == outline->columns.count &&
        !((name = arena_strdup(&outline->names, name)) &&
          VECTOR_PUSH(&outline->columns, (struct outline_column){.name = name})))
        return false;
    return VECTOR_PUSH(&outline->sources, (struct outline_source){column, place});
}

static bool take_schema(struct outline *outline, const struct schema *schema)
{
    AUTO(arena_free) struct arena scratch = {0};
    size_t count;
    const struct column *columns = schema_columns(schema, &scratch, &count);
    bool ok = columns;

    schema_unref(outline->schema);
    outline->schema = schema_ref(schema);
    outline->sources.count = 0;
    for (size_t i = 0; ok && i < count; i++)
        ok = add_source(outline, columns[i]);
    return ok;
}

static bool add_value(struct outline_column *column, size_t index, struct survey_point point)
{
    if (!VECTOR_RESERVE(&column->values, index + 1))
        return false;
    while (column->values.count <= index)
        column->values.items[column->values.count++] = (struct outline_value){0};
    column->values.items[index] = pack_value(&point);
    unpack_value(column->values.items[index], &point);
    if (survey_point_beats(&point, &column->peak))
        column->peak = point;
    return true;
}

bool outline_add(struct outline *outline, const struct frame *frame)
{
    struct extent *extent = &outline->extent;
    const uint64_t elapsed_ns = frame->time_ns - extent->last_ns;

    if (frame->schema != outline->schema && !take_schema(outline, frame->schema))
        return false;
    VECTOR_FOR_EACH (source, &outline->sources) {
        struct survey_point point = survey_point_of(frame, source->column);

        point.moment_ns = frame->time_ns;
        if (!add_value(&outline->columns.items[source->place], extent->frames, point))
            return false;
    }
    wire_put(&outline->times, elapsed_ns);
    wire_put(&outline->times, zigzag(frame->interval_ns - elapsed_ns));
    if (!extent->frames++) {
        extent->first_ns = frame->time_ns;
        extent->first_seq = frame->seq;
    }
    extent->last_ns = frame->time_ns;
    extent->last_seq = frame->seq;
    return !outline->times.failed;
}

void outline_write_summary(const struct outline *outline, struct buffer *out)
{
    const struct extent *extent = &outline->extent;

    wire_put(out, extent->first_ns);
    wire_put(out, extent->last_ns);
    wire_put(out, extent->first_seq);
    wire_put(out, extent->last_seq);
    wire_put(out, extent->frames);
    VECTOR_FOR_EACH (column, &outline->columns) {
        const struct outline_value peak = pack_value(&column->peak);

        wire_put_part(out, column->name, strlen(column->name));
        wire_put(out, peak.marks);
        wire_put(out, peak.bits);
        wire_put(out, column->peak.moment_ns - MIN(column->peak.moment_ns, extent->first_ns));
    }
}

bool summary_read_extent(struct wire summary, struct extent *out)
{
    out->first_ns = wire_take(&summary);
    out->last_ns = wire_take(&summary);
    out->first_seq = wire_take(&summary);
    out->last_seq = wire_take(&summary);
    out->frames = wire_take(&summary);
    return !summary.overrun && out->frames && out->first_ns <= out->last_ns;
}

struct survey_point summary_read_peak(struct wire summary, const char *column)
{
    const uint64_t first_ns = wire_take(&summary);
    struct survey_point point = {.moment_ns = first_ns};

    for (size_t field = 1; field < sizeof(struct extent) / sizeof(uint64_t); field++)
        wire_take(&summary);
    while (wire_left(&summary) && !summary.overrun) {
        const struct wire name = wire_take_part(&summary);
        const uint8_t marks = (uint8_t)wire_take(&summary);
        const uint32_t bits = (uint32_t)wire_take(&summary);
        const uint64_t after_ns = wire_take(&summary);

        if (wire_is(name, column) && !summary.overrun) {
            unpack_value((struct outline_value){bits, marks}, &point);
            point.moment_ns = first_ns + after_ns;
        }
    }
    return point;
}

/* First the marks of all values, then their lowest bytes, and so on, which compresses better. */
void outline_write_series(const struct outline *outline, struct buffer *out)
{
    wire_put_part(out, outline->times.data, outline->times.length);
    VECTOR_FOR_EACH (column, &outline->columns) {
        wire_put_part(out, column->name, strlen(column->name));
        wire_put(out, column->values.count * VALUE_BYTES);
        for (unsigned plane = 0; plane < VALUE_BYTES; plane++)
            VECTOR_FOR_EACH (value, &column->values)
                buffer_putc(out, (char)(plane ? value->bits >> 8 * (plane - 1) : value->marks));
    }
}

static struct outline_value value_at(struct wire planes, size_t index)
{
    const size_t count = wire_left(&planes) / VALUE_BYTES;
    struct outline_value value = {0};

    if (index >= count)
        return value;
    value.marks = planes.at[index];
    for (unsigned plane = 1; plane < VALUE_BYTES; plane++)
        value.bits |= (uint32_t)planes.at[plane * count + index] << 8 * (plane - 1);
    return value;
}

bool series_survey(struct wire series, uint64_t shift_ns, struct range range, struct survey *survey)
{
    struct wire times = wire_take_part(&series);
    struct wire planes = wire_of(series.at, 0);
    struct survey_point point = {.moment_ns = shift_ns};

    while (wire_left(&series) && !series.overrun) {
        const struct wire name = wire_take_part(&series);
        const struct wire values = wire_take_part(&series);

        if (wire_is(name, survey->column))
            planes = values;
    }
    for (size_t index = 0; wire_left(&times) && !times.overrun; index++) {
        const uint64_t elapsed_ns = wire_take(&times);

        point.moment_ns += elapsed_ns;
        point.interval_ns = elapsed_ns + unzigzag(wire_take(&times));
        unpack_value(value_at(planes, index), &point);
        if (point.moment_ns >= range.first_ns && point.moment_ns <= range.last_ns)
            survey_add(survey, &point);
    }
    return !series.overrun && !times.overrun;
}

void outline_free(struct outline *outline)
{
    VECTOR_FOR_EACH (column, &outline->columns)
        VECTOR_FREE(&column->values);
    VECTOR_FREE(&outline->columns);
    VECTOR_FREE(&outline->sources);
    buffer_free(&outline->times);
    arena_free(&outline->names);
    schema_unref(outline->schema);
    *outline = (struct outline){0};
}
