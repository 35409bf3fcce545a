/* The page's style sheet. Failing is orange and passing is blue, and each also has a shape. */
#include "report/html_parts.h"

static const char colours[] =
	":root{color-scheme:light dark;--page:#fff;--panel:#f4f5f7;--ink:#1b1f24;--dim:#59626d;"
	"--rule:#d8dce1;--fail:#b84500;--pass:#0b66b0;--doubt:#7a5c00;--mark:#ffe2c2}\n"
	"@media(prefers-color-scheme:dark){:root{--page:#14171b;--panel:#1e2329;--ink:#e6e9ed;"
	"--dim:#9ca6b2;--rule:#363d46;--fail:#ff9a52;--pass:#6cb8f5;--doubt:#e8cb62;"
	"--mark:#5a3210}}\n"
	".fail{--tone:var(--fail)}.pass{--tone:var(--pass)}"
	".inconclusive,.error{--tone:var(--doubt)}\n";

static const char text[] =
	"*{box-sizing:border-box;print-color-adjust:exact}\n"
	"body{max-width:62rem;margin:0 auto;padding:1.5rem 1rem 3rem;background:var(--page);"
	"color:var(--ink);font:15px/1.5 system-ui,sans-serif;overflow-wrap:anywhere}\n"
	"h1,h2,h3,h4{line-height:1.25;margin:0}p,ul{margin:.4rem 0}ul{padding-left:1.2rem}\n"
	"h1{font-size:1.6rem}h2{font-size:1.15rem;margin:2rem 0 .6rem}"
	"h3{font-size:1rem;margin:1.2rem 0 .4rem}\n"
	"h4{font-size:.8rem;margin:.9rem 0 .25rem;color:var(--dim)}\n"
	"header{border-left:5px solid var(--tone,var(--rule));padding:.1rem 0 .1rem 1rem}"
	"header p{margin:.25rem 0}\n"
	"article+article,section+article{margin-top:3.5rem}\n"
	".verdict{color:var(--tone)}.pass>.verdict:before{content:'✓ '}"
	".fail>.verdict:before{content:'✕ '}\n"
	".note,figcaption{color:var(--dim);font-size:.87rem}"
	"figcaption{margin-top:.5rem}\n"
	".warning{border-left:3px solid var(--doubt);background:var(--panel);padding:.4rem .7rem}\n"
	".simulated{display:inline-block;border:1px dashed;border-radius:4px;padding:0 .5rem;"
	"color:var(--doubt);font-weight:600;font-size:.87rem}\n"
	"pre,code{font:.85rem/1.45 ui-monospace,Menlo,Consolas,monospace}\n"
	"pre{margin:.25rem 0;padding:.55rem .7rem;background:var(--panel);border-radius:4px;"
	"white-space:pre-wrap;overflow:hidden}\n"
	"dl{display:grid;grid-template-columns:11rem 1fr;gap:.3rem 1rem;margin:.6rem 0}"
	"dt{font-weight:600}dd{margin:0;grid-column:-2}\n";

static const char plots[] =
	"figure{margin:.5rem 0 0;font-variant-numeric:tabular-nums}\n"
	".line,.axis,.lane{display:grid;grid-template-columns:13rem 12.5rem 1fr;gap:0 1rem;"
	"align-items:center}\n"
	".line{padding:.4rem 0;border-top:1px solid var(--rule)}"
	".line>p{grid-column:1/-1;margin:.1rem 0 0;font-size:.87rem}\n"
	".label{font-weight:600}.figures{text-align:right}"
	".figures small{color:var(--dim);white-space:nowrap}\n"
	".ticks{grid-column:3;display:flex;justify-content:space-between;color:var(--dim);"
	"font-size:.75rem}.ticks span{width:0;display:flex;justify-content:center;"
	"white-space:nowrap}\n"
	".ticks,.track{margin:0 1.1rem 0 .6rem}\n"
	".track{position:relative;height:1.4rem;border-right:1px solid var(--rule);"
	"background:linear-gradient(90deg,var(--rule) 1px,#0000 0) 0 0/20% 100%}\n"
	".track i{position:absolute;top:50%;transform:translateY(-50%)}\n"
	".bounds{height:6px;min-width:2px;border-radius:3px;background:var(--tone);opacity:.45}\n"
	".point{width:12px;height:12px;margin-left:-6px;border-radius:50%;"
	"border:2px solid var(--tone);background:var(--tone)}.pass>.point{background:var(--page)}\n"
	".limit{height:130%;border-left:2px dashed var(--ink)}\n"
	".modes span{display:inline-block;margin-right:.9rem;color:var(--dim)}\n"
	".lane{grid-template-columns:13rem 1fr;padding:.25rem 0;align-items:start}\n"
	".strip{display:flex;flex-wrap:wrap;gap:2px;padding-top:3px}\n"
	".strip i,.key i{display:inline-block;width:16px;height:16px;border-radius:3px;"
	"font:700 11px/16px system-ui,sans-serif;text-align:center;vertical-align:1px}\n"
	"i.x{background:var(--fail);color:var(--page)}i.x:before{content:'✕'}\n"
	"i.o,i.w{background:var(--panel);color:var(--pass)}i.o:before{content:'•'}"
	"i.w:before{content:'?';color:var(--dim)}i.n{border:1px dashed var(--rule)}\n"
	".bins{display:flex;gap:1px;height:2.6rem;align-items:end;background:var(--panel);"
	"border-bottom:1px solid var(--dim)}.bins i{flex:1;background:var(--fail)}\n"
	".ends{display:flex;justify-content:space-between;color:var(--dim);font-size:.75rem}\n"
	".path{list-style:none;margin:0 0 0 .4rem;padding:0}\n"
	".path>li{position:relative;border-left:2px solid var(--rule);padding:0 0 .6rem 1rem}\n"
	".path>li:before{content:'';position:absolute;left:-6px;top:5px;width:10px;height:10px;"
	"border-radius:50%;background:var(--dim)}.path p{margin:0}\n";

static const char transcripts[] =
	"details{border-top:1px solid var(--rule)}details[open]{padding-bottom:1rem}\n"
	"summary{cursor:pointer;padding:.45rem 0}summary b{color:var(--fail);margin-right:.4rem}"
	"summary span{color:var(--dim)}\n"
	"pre.thinking{background:none;border:1px dashed var(--dim)}\n"
	"mark{background:var(--mark);color:inherit;text-decoration:underline var(--fail);"
	"text-underline-offset:3px}\n"
	"mark.last:after{content:'';border-right:.45em solid var(--fail);margin-left:1px}\n"
	".cut{display:block;margin:.4rem 0;text-align:center;color:var(--dim);"
	"font:italic .8rem system-ui,sans-serif}\n";

static const char phone[] =
	"@media(max-width:46rem){h1{font-size:1.3rem}.line{grid-template-columns:1fr auto}"
	".track,.ticks{grid-column:1/-1}.axis,.lane,dl{grid-template-columns:1fr}"
	"dl{gap:0}dd{margin-bottom:.4rem}}\n";

void html_style(struct buf *out)
{
	buf_addf(out, "<style>\n%s%s%s%s%s</style>\n", colours, text, plots, transcripts, phone);
}
