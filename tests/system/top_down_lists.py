"""A small tree for Sapphire Rapids in Intel's format and in perf's. Its deeper nodes are made up."""

import json

EVENTS = [{"EventName": name, "EventCode": code, "UMask": umask} for name, code, umask in (
    ("CPU_CLK_UNHALTED.THREAD", "0", "2"), ("STALLS.L3", "0x47", "0x09"), ("STALLS.L1", "0x47", "0x03"),
    ("LOADS.L3_MISS", "0xd1", "0x20"))]


def intel_node(name, level, parent, formula, events, above, **more):
    legacy = f"metric_TMA_{'..' * (level - 1)}{name}(%)"
    return {"MetricName": name, "Level": level, "Category": "TMA", "UnitOfMeasure": "percent",
            "BriefDescription": f"About {name}. And more.", "Formula": formula, "Constants": [],
            "Events": [{"Name": event, "Alias": alias} for alias, event in zip("abc", events)],
            "Threshold": {"Formula": f"a > {above}", "ThresholdMetrics": [{"Alias": "a", "Value": legacy}]},
            **({"ParentCategory": parent} if parent else {}), **more}


def intel():
    """{path: contents}, laid out as in perfmon."""
    slots, cycles = "TOPDOWN.SLOTS:perf_metrics", "CPU_CLK_UNHALTED.THREAD"
    metrics = [
        intel_node("Backend_Bound", 1, None, "100 * a / b", ["PERF_METRICS.BACKEND_BOUND", slots], 20),
        intel_node("Memory_Bound", 2, "Backend_Bound", "100 * a / b",
                   ["PERF_METRICS.MEMORY_BOUND", slots], 20),
        intel_node("L1_Bound", 3, "Memory_Bound", "100 * ( max( ( a - b ) / c , 0 ) )",
                   ["STALLS.L1:c3", "STALLS.L3", cycles], 10, MetricGroup="Mem"),
        intel_node("DRAM_Bound", 3, "Memory_Bound", "100 * a / b", ["STALLS.L3", cycles], 2,
                   LocateWith=" LOADS.L3_MISS_PS;OTHER", MetricGroup="Mem"),
        intel_node("Far_Bound", 3, "Memory_Bound", "100 * a", ["NO.SUCH"], 10, MetricGroup="Mem;Lost"),
        intel_node("Slow_Loads", 4, "DRAM_Bound", "100 * ( a * b if b > = 0 else 0 ) / c",
                   ["LOADS.L3_MISS", "LOADS.L3_MISS:retire_latency", cycles], 10),
    ]
    return {"X/events/x_core.json": json.dumps({"Events": EVENTS}),
            "X/metrics/x_metrics.json": json.dumps({"Header": {}, "Metrics": metrics}),
            "X/metrics/x_retire_latency.json": json.dumps({"Data": {"LOADS.L3_MISS": {"MEAN": 2.5}}})}


def perf():
    def node(name, groups, formula, threshold, **more):
        return {"MetricName": name, "MetricGroup": groups, "MetricExpr": formula, "ScaleUnit": "100%",
                "MetricThreshold": threshold, **more}

    return json.dumps(EVENTS[:3] + [EVENTS[3] | {"RetirementLatencyMean": 2.5}] + [
        node("tma_backend_bound", "TopdownL1;tma_L1_group", r"topdown\-be\-bound / slots",
             "tma_backend_bound > 0.2 | tma_not_counted > 0.1"),
        node("tma_memory_bound", "TopdownL2;tma_L2_group;tma_backend_bound_group",
             r"topdown\-mem\-bound / slots", "tma_memory_bound > 0.2 & tma_backend_bound > 0.6"),
        node("tma_dram_bound", "TopdownL3;tma_memory_bound_group",
             "LOADS.L3_MISS * cpu@LOADS.L3_MISS@R / slots",
             "tma_dram_bound > 0.1", PublicDescription="Slow. Sample with: LOADS.L3_MISS_PS. Related: none"),
        {"MetricName": "stalls", "MetricGroup": "Other", "MetricExpr": "STALLS.L3 * STALLS.L3:R"}])
