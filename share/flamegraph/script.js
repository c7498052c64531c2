// Zoom and search. The frames stand in the document with each parent before its children.
"use strict";

(() => {
    const SVG = "http://www.w3.org/2000/svg";
    const HTML = "http://www.w3.org/1999/xhtml";
    const HINT = "Click a frame to zoom, / to search, Esc to reset.";
    const NARROWEST_LABEL = 20; // pixels

    const container = document.getElementById("frames");
    const details = document.getElementById("subtitle");
    const subtitle = details.textContent;
    const frames = new Map();
    let zoomed;

    function create(parent, namespace, name, attributes) {
        const element = document.createElementNS(namespace, name);
        for (const [key, value] of Object.entries(attributes))
            element.setAttribute(key, value);
        return parent.appendChild(element);
    }

    function readFrames() {
        const path = [];
        for (const element of container.children) {
            const number = (name) => parseFloat(element.getAttribute(name));
            const frame = {element, left: number("x"), width: number("width"),
                           depth: Math.abs(number("y") - container.firstElementChild.y.baseVal.value),
                           name: element.querySelector("text").textContent};
            while (path.length && path[path.length - 1].depth >= frame.depth)
                path.pop();
            frame.parent = path[path.length - 1];
            path.push(frame);
            frames.set(element, frame);
        }
    }

    // Without a target, shows everything.
    function zoom(target = frames.values().next().value) {
        const callers = new Set();
        const inside = new Set([target]);
        const pixels = document.documentElement.getBoundingClientRect().width / 100;

        zoomed = target;
        for (let frame = target?.parent; frame; frame = frame.parent)
            callers.add(frame);
        for (const frame of frames.values()) {
            if (inside.has(frame.parent))
                inside.add(frame);

            const caller = callers.has(frame);
            const left = caller ? 0 : 100 * (frame.left - target.left) / target.width;
            const width = caller ? 100 : 100 * frame.width / target.width;
            frame.element.setAttribute("x", left + "%");
            frame.element.setAttribute("width", width + "%");
            frame.element.classList.toggle("caller", caller);
            frame.element.classList.toggle("hidden", !caller && !inside.has(frame));
            frame.element.classList.toggle("narrow", width * pixels < NARROWEST_LABEL);
        }
    }

    // A name such as "operator()" or "[kernel]" is also a pattern, and means itself first.
    function matcher(query) {
        const literal = (name) => name.toLowerCase().includes(query.toLowerCase());
        if ([...frames.values()].some((frame) => literal(frame.name)))
            return literal;
        try {
            const pattern = new RegExp(query, "i");
            return (name) => pattern.test(name);
        } catch {
            return literal;
        }
    }

    function search(query) {
        const matches = query ? matcher(query) : () => false;
        const counted = new Set();
        let share = 0;

        for (const frame of frames.values()) {
            const match = Boolean(frame.parent) && matches(frame.name);
            frame.element.classList.toggle("match", match);
            if (match && !counted.has(frame.parent))
                share += frame.width;
            if (match || counted.has(frame.parent))
                counted.add(frame);
        }
        matched.textContent = query ? `${share.toFixed(1)}% matched` : "";
    }

    const root = document.documentElement;
    const header = document.getElementById("header");
    const matched = create(header, SVG, "text", {id: "matched", x: "74%", y: 22});
    const box = create(header, SVG, "foreignObject", {x: "75%", y: 6, width: "24%", height: 26});
    const input = create(box, HTML, "input", {id: "search", type: "search",
                                              placeholder: "Search: text or regular expression"});
    const frameOf = (event) => frames.get(event.target.closest(".frame"));
    const followScroll = () => header.setAttribute("transform", `translate(0 ${window.scrollY})`);

    input.addEventListener("input", () => search(input.value));
    container.addEventListener("click", (event) => zoom(frameOf(event)));
    root.addEventListener("mouseover", (event) => {
        const title = frameOf(event)?.element.querySelector("title");
        details.textContent = title ? title.textContent : subtitle;
    });
    window.addEventListener("scroll", followScroll);
    window.addEventListener("resize", () => zoom(zoomed));
    window.addEventListener("keydown", (event) => {
        if (event.key === "Escape") {
            search(input.value = "");
            zoom();
        } else if (event.target !== input &&
                   (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey)))) {
            event.preventDefault();
            input.focus();
        }
    });

    create(root, SVG, "text", {id: "hint", x: "1%", y: root.height.baseVal.value - 10})
        .textContent = HINT;
    readFrames();
    zoom();
})();
