#include "countertop/view/glyphs.h"

const struct glyphs glyphs_unicode = {
    .charset = CHARSET_UTF8,
    .cut = "…",
    .rule = "─",
    .times = "×",
    .descending = "▼",
    .ascending = "▲",
    .left = "←",
    .right = "→",
    .rail = "│",
    .fork = "├",
    .corner = "└",
    .bar = "■",
    .bar_tip = "▪",
    .rise = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
};

const struct glyphs glyphs_console = {
    .charset = CHARSET_UTF8,
    .cut = "+",
    .rule = "─",
    .times = "x",
    .descending = "↓",
    .ascending = "↑",
    .left = "<",
    .right = ">",
    .rail = "│",
    .fork = "├",
    .corner = "└",
    .bar = "■",
    .bar_tip = "·",
    .rise = {" ", ".", "░", "░", "▒", "▒", "▒", "█", "█"},
};

const struct glyphs glyphs_ascii = {
    .charset = CHARSET_ASCII,
    .cut = "+",
    .rule = "-",
    .times = "x",
    .descending = "v",
    .ascending = "^",
    .left = "<",
    .right = ">",
    .rail = "|",
    .fork = "|",
    .corner = "`",
    .bar = "|",
    .bar_tip = ".",
    .rise = {" ", ".", ",", ":", ";", "=", "*", "%", "#"},
};
